"""Why a model gave a row its answer."""

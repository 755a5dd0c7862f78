"""Held-out F1 on the films' genres over five seeds, through the command line, without and with embeddings."""

import json
import subprocess
import sys

import numpy as np
from sets import folder

if __name__ == "__main__":
    command = [sys.executable, "-m", "labelwise", "fit", folder() / "films/IMDB-Movie-Data.csv.gz", "--labels", "Genre"]
    for extra in ([], ["--embed", "Xenova/all-MiniLM-L6-v2"]):
        runs = [subprocess.check_output([*command, *extra, "--seed", str(seed), "--json"]) for seed in range(5)]
        scores = [1 - json.loads(run)["certificate"]["risk"] for run in runs]
        print(" ".join(extra) or "words only", np.round(scores, 3), f"mean {np.mean(scores):.3f}")

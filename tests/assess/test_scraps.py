import numpy as np
import pytest

import labelwise as lw
from labelwise.assess.scraps import Usage
from labelwise.features.tokeniser import LATEST_TOKENISER

NOUNS = ["haus", "garten", "auto", "brief", "konto", "paket"]
TEXTS = [
    *(f"Wo ist der {noun}? Kein bug. Bitte log in, danke!" for noun in NOUNS * 5),
    *(f"I don't like the {noun}, l'amour, amour fou" for noun in NOUNS * 5),
]


@pytest.mark.parametrize(
    ("term", "shown"),
    [
        *((scrap, None) for scrap in ("the", "don", "t", "l", "like the", "t like", "garte*", "danke !", "7")),
        ("der", None),
        ("der haus", None),
        ("don t", "don't"),
        *((word, word) for word in ("bug", "log", "amour", "haus", "kein bug", "?", "猫")),
    ],
)
def test_a_term_is_shown_as_a_reader_knows_it_or_not_at_all(term, shown):
    assert Usage(TEXTS, LATEST_TOKENISER).readable(term) == shown


@pytest.mark.filterwarnings("ignore::labelwise.errors.LabelwiseWarning")
def test_the_strongest_features_have_no_scraps_however_well_those_predict():
    rng = np.random.default_rng(0)
    Y = rng.random((400, 1)) < 0.5
    endings = rng.choice(NOUNS, 400)
    texts = [f"I don't want to, {end}" if on else f"{end} please" for (on,), end in zip(Y, endings, strict=True)]
    model = lw.MultilabelClassifier(effort="fast").fit(texts[:200], Y[:200])
    (record,) = lw.diagnose(model, texts[200:], Y[200:])
    terms = [name.partition(": ")[2] for name in record.features]
    assert set(terms[:2]) == {"don't", "want"}
    assert set(terms[2:]) <= set(NOUNS)

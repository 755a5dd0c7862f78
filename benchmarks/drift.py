"""How often `drift` raises an alarm on 500 rows: from the same source, and after a change. delta is 0.05.

Each trial trains on other rows of the set, and tests rows that were left over.
"""

import warnings

import numpy as np
import polars as pl
import sets

import labelwise as lw

TRIALS = 40
NEW_ROWS = 500


def alarm_rates(rows, fit, changes):
    alarms = []
    for seed in range(TRIALS):
        shuffled = rows.sample(fraction=1, shuffle=True, seed=seed)
        model = fit(shuffled[NEW_ROWS : NEW_ROWS + 3000])
        alarms.append([lw.drift(model, change(shuffled[:NEW_ROWS], seed)).changed for change in changes.values()])
    for title, n_alarms in zip(changes, np.sum(alarms, axis=0), strict=True):
        print(f"{title}: {n_alarms} of {TRIALS}", flush=True)


def texts():
    emotions = pl.read_csv(sets.folder() / "goemotions/train.tsv.gz", separator="\t", has_header=False)
    emotions = emotions.select(text=pl.nth(0), labels=pl.nth(1))
    subtitles = lw.read(sets.folder() / "xed/en-annotated.tsv.gz", labels="1", header=False).X["0"].alias("text")
    changes = {
        "goemotions, unchanged": lambda rows, _: rows,
        "film subtitles in its place": lambda _, seed: subtitles.sample(NEW_ROWS, seed=seed).to_frame(),
    }
    alarm_rates(emotions, lambda rows: lw.fit(rows, labels="labels", effort="fast"), changes)


def table():
    hours = pl.read_csv(sets.folder() / "bike/bike.csv.gz").drop("cnt")
    hours = hours.with_columns(weathersit=pl.format("weather {}", "weathersit"))
    is_new = pl.int_range(NEW_ROWS) < 0.03 * NEW_ROWS
    changes = {
        "bike, unchanged": lambda rows, _: rows,
        "humidity up by a third of its deviation": lambda rows, _: rows.with_columns(
            pl.col("hum") + hours["hum"].std() / 3
        ),
        "a new weather in 3% of rows": lambda rows, _: rows.with_columns(
            weathersit=pl.when(is_new).then(pl.lit("hail")).otherwise("weathersit")
        ),
    }
    alarm_rates(hours, lambda rows: lw.fit(rows, targets="casual,registered", effort="fast"), changes)


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.errors.LabelwiseWarning)
    texts()
    table()

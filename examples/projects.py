"""Stand in for the people in docs/tasks/correcting.md, with the public set "projects" in LABELWISE_DATA."""

import json
import os
import random
import shutil
from pathlib import Path

import polars as pl


def published(part):
    return Path(os.environ["LABELWISE_DATA"]) / "projects" / f"{part}.csv.gz"


def published_tags():
    rows = pl.read_csv(published("train")).fill_null("").iter_rows(named=True)
    return {row["id"]: (row, set(row["tags"].split(",")) - {""}) for row in rows}


def write_export(path, tasks):
    """As Label Studio's JSON-MIN export: a lone choice is a bare name, and several are an object."""
    rows = [
        {
            "id": number,
            "title": row["title"],
            "description": row["description"],
            "tags": min(tags) if len(tags) == 1 else {"choices": sorted(tags)},
            "annotator": 1,
            "annotation_id": number,
        }
        for number, (row, tags) in tasks.items()
    ]
    Path(path).write_text(json.dumps(rows, indent=1))


def with_slips():
    """The training rows, with a tenth of their tags dropped, and as many added in proportion to their frequency."""
    tasks = published_tags()
    pairs = [(number, tag) for number, (_, tags) in tasks.items() for tag in sorted(tags)]
    coins = random.Random(0)
    for number, tag in coins.sample(pairs, len(pairs) // 10):
        tasks[number][1].remove(tag)
        tasks[coins.choice(list(tasks))][1].add(tag)
    return tasks


def label_hastily():
    """Write export.json, and test.csv.gz with the published test rows."""
    write_export("export.json", with_slips())
    shutil.copy(published("test"), "test.csv.gz")


def review(suspects, count):
    """Check the first suspects against the published tags, write corrected.json, and return the share of slips."""
    truth = published_tags()
    tasks = with_slips()
    mended = 0
    for number, tag in pl.read_csv(suspects).select("id", "label").head(count).iter_rows():
        tags = tasks[number][1]
        if (tag in tags) != (tag in truth[number][1]):
            tags ^= {tag}
            mended += 1
    write_export("corrected.json", tasks)
    return mended / count

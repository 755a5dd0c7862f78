"""Write a synthetic library catalogue in made-up words, with the names and the hierarchy of its 3,000 subjects."""

import csv
import random
import sys
from pathlib import Path

N_SUBJECTS = 3000
SUBJECTS_A_FIELD = 30
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def write(folder, n_books=6000):
    rng = random.Random(0)

    def words(count):
        return ["".join(rng.choices(SYLLABLES, k=3)) for _ in range(count)]

    n_fields = N_SUBJECTS // SUBJECTS_A_FIELD
    field_words = [words(8) for _ in range(n_fields)]
    subject_words = [words(3) for _ in range(N_SUBJECTS)]  # The first is the subject's name.
    common_words = words(200)
    popularity = [1 / rank for rank in range(1, SUBJECTS_A_FIELD + 1)]

    def book(number):
        field = rng.randrange(n_fields)
        places = rng.choices(range(SUBJECTS_A_FIELD), popularity, k=3)
        subjects = sorted({field * SUBJECTS_A_FIELD + place for place in places})
        title = [rng.choice(subject_words[subject]) for subject in subjects]
        title += rng.sample(field_words[field], 2) + rng.sample(common_words, 3)
        rng.shuffle(title)
        return f"B{number}", " ".join(title), "|".join(f"s{subject}" for subject in subjects)

    tables = {
        "books.csv": [("id", "title", "subjects"), *map(book, range(n_books))],
        "new_books.csv": [("id", "title"), *(book(n_books + number)[:2] for number in range(5))],
        "subjects.csv": [("id", "name"), *((f"s{k}", subject_words[k][0]) for k in range(N_SUBJECTS))],
        "fields.csv": [("parent", "child"), *((f"field{k // SUBJECTS_A_FIELD}", f"s{k}") for k in range(N_SUBJECTS))],
    }
    for name, rows in tables.items():
        with (Path(folder) / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    write(sys.argv[1] if len(sys.argv) > 1 else ".")

"""Write tickets.csv and new_tickets.csv: synthetic support tickets, put together from phrases by a seeded script."""

import csv
import random
import sys
from pathlib import Path

PHRASES = {
    "billing": [
        "my card was charged twice",
        "the invoice shows the wrong amount",
        "the price went up",
        "a payment failed",
    ],
    "refund": [
        "I want my money back",
        "please reverse the charge",
        "can I return this",
        "cancel the order and repay me",
    ],
    "login": ["I cannot sign in", "the password reset never arrives", "my account is locked", "the code is rejected"],
    "bug": ["the app crashes on start", "the page stays blank", "export gives an error", "the button does nothing"],
    "shipping": [
        "the parcel has not arrived",
        "tracking has not moved",
        "it went to my old address",
        "the box was torn",
    ],
    "urgent": ["we need this fixed today", "our whole team is blocked", "this cannot wait", "customers are affected"],
}
RATES = {"billing": 0.3, "refund": 0.08, "login": 0.22, "bug": 0.25, "shipping": 0.2, "urgent": 0.08}
FILLERS = ["hello", "thanks in advance", "it began last week", "I wrote about this before", "something is wrong"]
PRODUCTS = ["web", "mobile", "desktop", "api", "store"]


def ticket(number, rng):
    plan, products = rng.choice(["free", "team", "enterprise"]), rng.sample(PRODUCTS, rng.randint(1, 2))
    tags = []
    for tag, rate in RATES.items():
        raised = {
            "refund": "billing" in tags,
            "shipping": "store" in products,
            "urgent": plan == "enterprise",
        }.get(tag, False)
        if rng.random() < rate + 0.3 * raised:
            tags.append(tag)
    # Writers leave things out and mention others in passing, so no model can be perfect.
    mentioned = [tag for tag in PHRASES if rng.random() < (0.88 if tag in tags else 0.04)]
    sentences = [rng.choice(PHRASES[tag]) for tag in mentioned] + rng.sample(FILLERS, 2)
    rng.shuffle(sentences)
    message = " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
    amount = f"{rng.lognormvariate(4.2 if 'refund' in tags else 3.5, 0.7):.2f}" if rng.random() < 0.9 else ""
    return [f"T{number:04}", message, plan, ";".join(products), amount, ",".join(tags)]


def write(folder):
    rng, header = random.Random(0), ["id", "message", "plan", "products", "amount", "tags"]
    rows = [ticket(number, rng) for number in range(1, 1506)]
    for name, part, width in (("tickets.csv", rows[:1500], 6), ("new_tickets.csv", rows[1500:], 5)):
        with open(folder / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(row[:width] for row in [header, *part])


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)

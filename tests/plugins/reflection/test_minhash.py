import random
import subprocess
import sys

from rematch_plugins.kit.related import related
from rematch_plugins.reflection import minhash
from support.reflection import dialogue


def test_the_same_words_come_first_and_then_the_closest(sandbox):
    texts = [
        "Buttons are blue.",
        "use npm, not pnpm",
        "Lock pnpm versions weekly",
        "Use pnpm, not npm!",
        "",
        "迁移要合并",
    ]
    with sandbox.app() as app:
        assert related(app, ["use pnpm not npm", "合并迁移", "the"], texts) == [[3, 1, 2], [5], []]
        assert related(app, ["use pnpm not npm"], texts, close=True) == [[3, 1]]


def test_sketches_find_nearly_all_that_exact_comparison_finds(sandbox, monkeypatch):
    rng = random.Random(0)
    originals = [[f"w{rng.randrange(5000)}" for _ in range(8)] for _ in range(200)]
    texts = ["", *(" ".join(words[drop:]) for words in originals for drop in (0, 3))]
    with sandbox.app() as app:
        exact = minhash.similar(app, texts, texts, close=True)
        monkeypatch.setattr(minhash, "EXACT_PAIRS", 0)
        sketched = minhash.similar(app, texts, texts, close=True)
    assert all(set(found) <= set(whole) for found, whole in zip(sketched, exact, strict=True))
    assert sum(map(len, sketched)) >= 0.99 * sum(map(len, exact)) >= 790


def test_learn_groups_repeats_across_repositories_with_no_model_and_no_datasketch(sandbox, shop):
    blog = sandbox.repo("blog")
    said = {
        shop: [
            "don't add comments to the code",
            "why did you add comments to the code?",
            "no",
            "use tabs, not spaces",
        ],
        blog: [
            "Don't add comments to the code!",
            "stop adding code comments",
            "no",
            "use spaces, not tabs",
        ],
    }
    for repo, texts in said.items():
        for text in texts:
            sandbox.store_session(repo, dialogue(text))
    command = [sys.executable, "-X", "importtime", "-m", "rematch_core", "learn", "--no-model"]
    done = subprocess.run(command, env=sandbox.env, capture_output=True, text=True, check=True)
    assert "Said 4 times in 4 sessions of 2 repositories" in done.stdout
    assert done.stdout.count("Said ") == 1
    assert "datasketch" not in done.stderr


def test_a_pasted_review_does_not_top_the_corrections(sandbox, shop):
    review = (
        "Never await the cleanup; you should have used a flag instead. This is wrong, revert it. "
        * 6
    )
    sandbox.store_session(shop, dialogue(review, "why did you rename it?"))
    sandbox.run("learn", "--no-model")
    flagged = [row["quote"] for row in sandbox.json("review") if row["kind"] == "flagged"]
    assert flagged[0] == "why did you rename it?"

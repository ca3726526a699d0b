"""What a session shows at its start."""

import textwrap

from rematch_core.api import Input, Item
from rematch_core.session.snapshot import Snapshot


def crowded(sandbox, shop):
    session = sandbox.live(shop)
    snapshot = Snapshot.read(sandbox.root)
    for number in range(100):
        name = f"an-entry-with-a-long-name-{number}"
        diff = "+ a line of a diff\n" * 70
        snapshot.digest += [
            Item(diff, f"pending-{number}", {"name": name}, entry=name, revision=f"r{number}"),
            Item(f"rematch: {name} was learned:\n" + "word " * 20, f"news-{number}"),
        ]
    sandbox.root.snapshot.write_text(snapshot.to_json())
    return session


def test_with_100_items_waiting_a_start_fills_at_most_ten_rows(sandbox, shop):
    news = crowded(sandbox, shop).digest.news(attended=True, command="/mine")
    rows = [row for line in news.split("\n") for row in textwrap.wrap(line, 60)]
    assert len(rows) <= 10
    assert news.endswith("and 97 more. See `/mine`.")


def test_news_that_did_not_fit_the_start_is_shown_on_request(sandbox, shop):
    digest = crowded(sandbox, shop).digest
    shown = digest.news(attended=True) + digest.show()
    assert shown.count("was learned") == 100


def test_a_start_does_not_count_as_having_seen_what_waits(sandbox, shop):
    crowded(sandbox, shop).digest.news(attended=True)
    assert not (sandbox.root.seen / "r0").exists()


def test_remember_is_answered_where_rematch_is_off(sandbox, shop):
    sandbox.run("off")
    session = sandbox.live(shop)
    session.handle(Input(text="remember: keep replies short"))
    assert "rematch is off here" in session.notices.take(attended=True)

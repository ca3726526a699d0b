from support.machines import Machine, lesson


def test_an_amendment_that_drops_an_approved_part_can_be_approved(sandbox):
    machine = Machine(sandbox, "root")
    old = machine.stage(lesson("one", files={"AGENTS.fragment.md": "Be brief."}))
    machine.gate("approve", old.id, old.current.hash)
    new = machine.amend(old.id, lesson("two"), "rematch")
    assert (new.live.revision, new.pending) == (old.current.hash, ["text"])
    assert machine.gate("approve", new.id, new.current.hash).live == (new.current.hash, ["text"])

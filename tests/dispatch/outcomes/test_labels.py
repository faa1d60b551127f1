from whoknows.dispatch.outcomes.labels import as_invitations, labelled, ledger_frame
from whoknows.platforms.channels.base import Refused


def test_only_what_was_sent_and_is_settled_becomes_a_label(forum):
    def refuse_c(message):
        if message.people[0].id == "c":
            raise Refused("gone")

    forum.configure({"delivery": {}})
    forum.ask("dry"), forum.step(), forum.reply("a", "dry")
    forum.configure()
    forum.outbox.fail = refuse_c
    forum.ask(tags=["x"]), forum.step(), forum.step()
    forum.ledger.decline("q", "b", forum.now), forum.reply("d"), forum.step()

    def labels():
        frame = ledger_frame(forum.ledger.invitations(), forum.now)
        return as_invitations(labelled(frame), forum.workspace.history())

    log = labels()
    assert log.rows.select("person", "label").rows() == [("b", 0), ("d", 1)]
    assert log.unlabelled.rows() == [("q", "a")]
    assert log.questions.filter(question="q")["tags"].to_list() == [["x"]]
    forum.step(hours=72)
    assert labels().rows.select("person", "label").rows() == [("a", 0), ("b", 0), ("d", 1)]

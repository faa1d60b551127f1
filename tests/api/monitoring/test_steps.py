from whoknows.api.monitoring.steps import ENOUGH_TO_JUDGE, steps
from whoknows.dispatch.settings.schema import Settings


def test_each_step_leads_to_the_next_until_none_is_left():
    settings = {"email": {"host": "mail.test", "sender": "a@forum.test"}}
    status, decided = {"questions": {}, "contacts": 0}, 0

    def next_step():
        found = steps(Settings.model_validate(settings), status, decided)
        return next((step.name for step in found if not step.done), None)

    assert next_step() == "Let new questions in"
    status["questions"] = {"waiting": 1}
    assert next_step() == "Let a dry run decide"
    decided = ENOUGH_TO_JUDGE
    assert next_step() == "Choose a channel"
    settings["delivery"] = {"channels": ["email"]}
    assert next_step() == "Add addresses"
    status["contacts"] = 3
    assert next_step() == "Publish the links"
    settings["server"] = {"public_url": "https://whoknows.test"}
    assert next_step() == "Turn sending on"
    settings["delivery"]["send"] = True
    assert next_step() == "Measure the effect"
    settings["policy"] = {"hold_back": 0.1}
    assert next_step() is None

from whoknows.routers.base import Expert, Routing


def test_someone_whom_only_the_handoff_ranking_lists_can_be_invited(forum, monkeypatch):
    def expert(person, chance):
        return Expert(person, 0, probability=chance, last_active=forum.profile(person).last_active)

    routing = Routing([expert("a", 0.02)], handoffs=[expert("l", 0.3), expert("a", 0.02)])
    monkeypatch.setattr(forum, "recommend", lambda *arguments, **options: routing)
    forum.ask(), forum.step()
    assert forum.told() == "la"


def test_people_are_ranked_at_the_moment_of_deciding(forum, monkeypatch):
    times, recommend = [], forum.recommend

    def noting(question, *arguments, **options):
        times.append(question.created_at.hour)
        return recommend(question, *arguments, **options)

    monkeypatch.setattr(forum, "recommend", noting)
    forum.configure(wait_minutes=120)
    forum.ask(), forum.step(), forum.step(hours=2)
    assert set(times) == {2}

def test_digest_hours_and_zone_are_set_and_cleared(whoknows, workspace):
    def person(*options):
        return whoknows("person", "7", "-w", workspace.path, "--json", *options)

    chosen = person("--delivery", "digest", "--hours", "9:00-17", "--time-zone", "europe/oslo").json
    assert [chosen[key] for key in ("delivery", "hours", "time_zone")] == [
        "digest",
        [9, 17],
        "Europe/Oslo",
    ]
    assert person("--hours", "").json == chosen | {"hours": None}
    assert "such as 9-17" in person("--hours", "mornings").err


def test_a_setting_that_would_do_nothing_is_pointed_out(whoknows, workspace):
    said = whoknows(
        "person", "7", "-w", workspace.path, "--mute", "SQL;postgress", "--away-until", "2020-01-02"
    ).err
    assert "'postgress' is unknown here. Did you mean 'postgres'" in said
    assert "2020-01-02, is in the past" in said
    assert "sql" not in said

"""Our requests against the vendors' own schemas, which this project does not ship.

WHOKNOWS_VENDOR_SCHEMAS names a folder with `discourse/openapi.json`, `github/schema.graphql` and
`apache-answer/swagger.json`.
"""

import json
import os
import re
from pathlib import Path

import graphql
import jsonschema
import pytest

from tests.standins.apache_answer import ACCOUNT
from tests.standins.board import ADA
from whoknows.api.operating.connecting import link_site
from whoknows.dispatch.settings.file import read_settings
from whoknows.platforms.channels.base import Contact, Invitee, Message

pytest_plugins = ["tests.standins.fixtures"]

FOLDER = os.environ.get("WHOKNOWS_VENDOR_SCHEMAS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="WHOKNOWS_VENDOR_SCHEMAS is not set")

#: Discourse's schema leaves out paging, which is in its source and in its replies.
UNDECLARED = {
    "/latest.json": {"page"},
    "/categories.json": {"page"},
    "/t/{id}/posts.json": {"post_ids[]"},
    "/groups/{name}/members.json": {"limit", "offset"},
}


def vendor(name):
    return (Path(FOLDER) / name).read_text(encoding="utf-8")


def exercise(site, linked, *options, **details):
    """Read a long, nested thread and invite someone to it. Returns every request made."""
    topic = site.board.ask(**details)
    first = site.board.reply(topic, ADA)
    for n in range(30):
        site.board.reply(topic, ADA, under=first if n % 2 else None)
    assert linked.connect(site, "--kind", site.kind, *options).status == 0
    link = link_site(linked.workspace, read_settings(linked.path).site)
    question, people = linked.question(topic), (Invitee(id="1", address="ada"),)
    link.audience(question)
    link.owners(question)
    link.is_member(Contact(id="1", handle="ada"))
    link.channel.send(Message(key="5e" * 16, question=question, people=people, repeat=True))
    return site.requests


def operation(schema, request):
    matching = (
        path
        for path, methods in schema["paths"].items()
        if re.fullmatch(re.sub(r"\{\w+\}", r"\\w+", path), request.path)
        and request.method.lower() in methods
    )
    path = min(matching, key=lambda path: path.count("{"))
    return path, schema["paths"][path][request.method.lower()]


def check_query(request, properties, required=(), undeclared=()):
    """Values in an address are text, which a schema's other types are read from."""
    query = {}
    for name in request.query.keys() - set(undeclared):
        text = properties[name].get("type") == "string"
        query[name] = request.get(name) if text else json.loads(request.get(name))
    jsonschema.validate(query, {"properties": properties, "required": list(required)})


def test_discourse(stand_in, linked):
    schema, site, used = json.loads(vendor("discourse/openapi.json")), stand_in("discourse"), set()
    site.fault = lambda request: (403, {}) if request.path == "/site.json" else None

    for request in exercise(site, linked, "--private", "staff", category="Staff"):
        path, declared = operation(schema, request)
        used.add((request.method, path))
        parameters = declared.get("parameters", ())
        headers = [p["name"] in request.headers for p in parameters if p["in"] == "header"]
        assert all(headers) or not any(headers)
        properties = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
        check_query(request, properties, undeclared=UNDECLARED.get(path, ()))
        if request.body:
            body = declared["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(request.body, body)

    assert len(used) == 12


def test_apache_answer(stand_in, linked, monkeypatch):
    monkeypatch.setenv("WHOKNOWS_SITE_PASSWORD", ACCOUNT["pass"])
    schema, used = json.loads(vendor("apache-answer/swagger.json")), set()
    site = stand_in("apache-answer")
    site.session = "a-later-session"

    for request in exercise(site, linked, "--username", ACCOUNT["e_mail"]):
        path, declared = operation(schema, request)
        used.add((request.method, path))
        if not (parameters := declared.get("parameters")):
            continue
        first = parameters[0]
        if first["in"] == "query":
            properties = {p["name"]: {"type": p["type"]} for p in parameters}
            check_query(request, properties, [p["name"] for p in parameters if p.get("required")])
            continue
        shape = schema["definitions"][first["schema"]["$ref"].rpartition("/")[2]]
        if request.body:
            jsonschema.validate(request.body, shape | {"additionalProperties": False})
        else:
            # The schema calls one GET's parameters a body; the server binds them from the address.
            check_query(request, shape["properties"])

    assert len(used) == 8


def test_github(stand_in, linked):
    schema = graphql.build_schema(vendor("github/schema.graphql"), assume_valid=True)
    used = set()

    site = stand_in("github")
    site.files["CODEOWNERS"], site.teams["acme/all"] = "* @acme/all", [ADA]
    exercise(site, linked)
    for category, invite in [("Pulls", "review"), ("Pulls", "assign"), ("Issues", "comment")]:
        exercise(site, linked, "--invite", invite, category=category, paths=list("abcdefghijkl"))

    for request in site.requests:
        document = graphql.parse(request.body["query"])
        assert graphql.validate(schema, document) == []
        definition = document.definitions[0]
        used.add(definition.name.value)
        variables = graphql.get_variable_values(
            schema, definition.variable_definitions or (), request.body["variables"]
        )
        assert not isinstance(variables, list), variables
        assert (
            max(map(int, re.findall(r"(?:first|last): (\d+)", request.body["query"]) or [1])) <= 100
        )

    assert len(used) == 14

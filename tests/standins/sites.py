"""Every stand-in by name, and a workspace that is linked to one."""

from tests.standins.apache_answer import ApacheAnswer
from tests.standins.discourse import Discourse
from tests.standins.gitea import Gitea, GiteaPulls
from tests.standins.github import GitHub, GitHubIssues, GitHubPulls
from tests.standins.slack import Slack
from tests.standins.stackexchange import StackExchange, Teams
from tests.standins.zulip import Zulip
from whoknows.api.operating.connecting import link_site
from whoknows.dispatch.settings.file import read_settings
from whoknows.store.workspace import Workspace

SECRET = "a secret of the webhooks"
#: The contract suite runs on each of these.
STAND_INS = {
    "discourse": Discourse,
    "github": GitHub,
    "github-issues": GitHubIssues,
    "github-pulls": GitHubPulls,
    "gitea": Gitea,
    "gitea-pulls": GiteaPulls,
    "stackexchange": StackExchange,
    "teams": Teams,
    "apache-answer": ApacheAnswer,
    "slack": Slack,
    "zulip": Zulip,
}


class Linked:
    """A workspace's folder, and the commands that link it to a stand-in."""

    def __init__(self, path, whoknows):
        self.path, self._whoknows = path, whoknows
        self._key = lambda topic: str(topic.id)

    def connect(self, site, *options):
        arguments, self._key = (site.url, *site.options, *options), site.key
        return self._whoknows("connect", *arguments, "-w", self.path, "--json")

    def sync(self, *options):
        return self._whoknows("sync", *options, "-w", self.path, "--json")

    def link(self):
        return link_site(self.workspace, read_settings(self.path).site)

    @property
    def workspace(self):
        return Workspace(self.path)

    def question(self, topic):
        return self.workspace.get("question", self._key(topic))

    def answers(self, topic, table="answers"):
        answers = self.workspace.history().tables()[table].filter(question_id=self._key(topic))
        return answers.sort("created_at").collect()

    def comments(self, topic):
        return self.answers(topic, "comments")

    def tables(self):
        tables = self.workspace.history().tables()
        names = ("questions", "answers", "comments", "people")
        return {name: tables[name].sort("id").collect().rows() for name in names}

    def holds(self, text):
        """Whether a text is anywhere in the tables or in the workspace's files."""
        files = (file for file in self.path.rglob("*") if file.is_file())
        return text in repr(self.tables()) or any(text.encode() in f.read_bytes() for f in files)

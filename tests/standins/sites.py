"""Every stand-in by its kind, and a workspace that is linked to one."""

from tests.standins.apache_answer import ApacheAnswer
from tests.standins.discourse import Discourse
from tests.standins.github import GitHub
from tests.standins.stackexchange import StackExchange, Teams
from whoknows.store.workspace import Workspace

SECRET = "a secret of the webhooks"
STAND_INS = {s.kind: s for s in (Discourse, GitHub, StackExchange, Teams, ApacheAnswer)}


class Linked:
    """A workspace's folder, and the commands that link it to a stand-in."""

    def __init__(self, path, whoknows):
        self.path, self._whoknows = path, whoknows

    def connect(self, site, *options):
        arguments = (site.url, *site.options, *options)
        return self._whoknows("connect", *arguments, "-w", self.path, "--json")

    def sync(self, *options):
        return self._whoknows("sync", *options, "-w", self.path, "--json")

    @property
    def workspace(self):
        return Workspace(self.path)

    def question(self, topic):
        return self.workspace.get("question", str(topic.id))

    def answers(self, topic):
        answers = self.workspace.history().answers.filter(question_id=str(topic.id))
        return answers.sort("created_at").collect()

    def tables(self):
        tables = self.workspace.history().tables()
        return {name: tables[name].sort("id").collect().rows() for name in list(tables)[:3]}

    def holds(self, text):
        """Whether a text is anywhere in the tables or in the workspace's files."""
        files = (file for file in self.path.rglob("*") if file.is_file())
        return text in repr(self.tables()) or any(text.encode() in f.read_bytes() for f in files)

import pytest

from tests.standins.board import ADA, BEN, CY, DEE
from whoknows.api.operating.listening import ServiceHost
from whoknows.api.routing.community import Community
from whoknows.dispatch.settings.file import update_settings

pytest_plugins = ["tests.standins.fixtures"]


@pytest.fixture
def host(stand_in, linked):
    site = stand_in("discourse")
    for helper in (ADA, BEN, CY, DEE):
        topic = site.board.ask(site.board.latest()[-1].author, f"{helper.id}: Vulkan swapchain?", 2)
        site.board.reply(topic, helper, text="Recreate the vulkan swapchain.")
    linked.connect(site)
    return ServiceHost(Community(linked.path), linked.link().sync)


def test_only_the_willing_are_suggested(host, linked):
    def suggested():
        return {one.person.handle for one in host.who_knows("vulkan swapchain", asker="4")}

    assert {"ada", "ben", "cy"} <= suggested() and "dee" not in suggested()
    update_settings(linked.path, {"policy": {"never": ["@Cy"]}})
    assert "stopped" in host.obey("2", "stop")
    assert suggested() & {"ada", "ben", "cy"} == {"ada"}
    host.obey("2", "resume")
    assert "ben" in suggested()

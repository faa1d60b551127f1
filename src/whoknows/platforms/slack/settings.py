"""The `[slack]` section of the settings file."""

from whoknows.platforms.settings import Section, WebAddress


class Slack(Section):
    """Direct messages from a Slack app. Its bot token is read from WHOKNOWS_SLACK_TOKEN."""

    api_url: WebAddress = "https://slack.com/api"
    """Change this only for GovSlack or a proxy."""

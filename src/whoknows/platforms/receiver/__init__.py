"""A receiver of the operator's own, to which invitations are posted."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(
    channel=f"{__name__}.channel:WebhookChannel",
    settings=f"{__name__}.settings:Webhook",
    needs=("url",),
)

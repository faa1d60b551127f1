"""Mail: the archives of mailing lists, and invitations by e-mail for any community."""

from whoknows.platforms.platform import Platform

PLATFORM = Platform(
    exports=(f"{__name__}.export",),
    channel=f"{__name__}.channel:EmailChannel",
    settings=f"{__name__}.settings:Email",
    needs=("host", "sender"),
)

"""How large one post may be, whichever way it arrives."""

MAX_ID_LENGTH = 128
MAX_TITLE_LENGTH = 2_000
MAX_BODY_LENGTH = 1_000_000
MAX_TAGS = 100
MAX_TAG_LENGTH = 200
MAX_SCORE = 2**31 - 1

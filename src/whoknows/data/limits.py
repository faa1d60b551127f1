"""How large one post may be, whichever way it arrives."""

from datetime import timedelta

#: How far ahead of the clock a post may be dated.
CLOCK_ERROR = timedelta(days=1)

MAX_ID_LENGTH = 128
MAX_TITLE_LENGTH = 2_000
MAX_BODY_LENGTH = 1_000_000
MAX_TAGS = 100
MAX_TAG_LENGTH = 200
MAX_SCORE = 2**31 - 1
MAX_PEOPLE_NAMED = 1_000
MAX_PATHS = 100_000
MAX_PATH_LENGTH = 4_096

#: For each list that a post has: the most items, and the most characters in one of them.
LISTS = {
    "tags": (MAX_TAGS, MAX_TAG_LENGTH),
    "later_tags": (MAX_TAGS, MAX_TAG_LENGTH),
    "paths": (MAX_PATHS, MAX_PATH_LENGTH),
    "mentions": (MAX_PEOPLE_NAMED, MAX_ID_LENGTH),
    "assignees": (MAX_PEOPLE_NAMED, MAX_ID_LENGTH),
}

"""The words of the synthetic community: its tags, titles, replies and people's names."""

TOPICS = {
    "databases": "postgres sql indexes replication migrations transactions backups sqlite",
    "python": "python pandas asyncio packaging typing pytest numpy logging",
    "web": "javascript css react accessibility forms cookies websockets bundling",
    "operations": "kubernetes docker terraform monitoring helm autoscaling deployments secrets",
    "networks": "dns tls firewalls vpn proxies ipv6 routing latency",
    "learning": "regression embeddings overfitting clustering gpus datasets metrics ranking",
    "git": "git rebasing merges submodules hooks branches reviews releases",
    "electronics": "arduino sensors soldering i2c batteries motors firmware oscilloscopes",
}

#: Each title is its first part, one tag, its second part, another tag and a question mark.
TITLES = (
    ("How do I set up ", " to work with "),
    ("Why does ", " slow down after a change to "),
    ("What is a safe way to upgrade ", " without breaking "),
    ("Can I test ", " separately from "),
    ("How should I debug ", " errors that come from "),
    ("Is there a limit on ", " when using "),
    ("Which settings of ", " matter most for "),
    ("Where does ", " keep its state for "),
)

#: Each reply is its first part, a tag, its second part, a tool and a full stop.
REPLIES = (
    ("I had the same trouble with ", ", and found the cause with "),
    ("Check the defaults of ", " first, then try "),
    ("This is a known limit of ", ". You can work around it with "),
    ("Start from the smallest example of ", " that fails, and run it under "),
    ("The manual for ", " is out of date here. Use "),
)
#: Made-up programs. Each person always suggests the same one.
TOOLS = (
    "ambergrip birchlog cindertrace dunewatch elmdiff fernprobe gorsecheck hazeltop ivylint "
    "junipermap kelpscan larchbench mossdump nettleshell oakstat pinetune quartzview reedsync "
    "sedgeplot thornfuzz umberpack vetchgraph willowcat"
)

GIVEN_NAMES = (
    "Ada Bao Carmen Dmitri Esi Farid Greta Hiro Imani Jonas Kavya Luis Mei Noor Olga Pedro Quinn "
    "Rosa Samir Tove Uma Viktor Wanjiru Ximena Yusuf Zoe"
)
FAMILY_NAMES = (
    "Adeyemi Berg Costa Dubois Eriksen Fischer Gupta Haddad Ito Jensen Kowalski Lindqvist Moreau "
    "Nakamura Okafor Petrov Rossi Silva Tanaka Usman Varga Weber Young"
)

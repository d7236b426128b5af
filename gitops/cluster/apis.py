from gitops.kube.apis import Api
from gitops.model import names
from gitops.rules.kinds import KINDS

BY_KIND = {name: Api(names.API_VERSION, name, kind.plural, kind.namespaced) for name, kind in KINDS.items()}

TEAM = BY_KIND["Team"]
CELL = BY_KIND["Cell"]
PLATFORM_SETTINGS = BY_KIND["PlatformSettings"]
ENVIRONMENT = BY_KIND["Environment"]
SHARED_CLOUD = BY_KIND["SharedCloud"]
CONFIG_REPO = BY_KIND["ConfigRepo"]

OURS = f"{names.MANAGED_BY_LABEL}={names.PRODUCT}"

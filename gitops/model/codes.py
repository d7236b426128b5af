"""The stable diagnostic codes. `docs/diagnostics.md` is generated from this table."""

from enum import StrEnum
from typing import Self

ERROR = "error"
WARNING = "warning"


class Code(StrEnum):
    severity: str
    meaning: str

    def __new__(cls, value: str, severity: str = ERROR, meaning: str = "") -> Self:
        code = str.__new__(cls, value)
        code._value_, code.severity, code.meaning = value, severity, meaning
        return code

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        """After a rollback, stored content may hold a code of a later release."""
        if not isinstance(value, str):
            return None
        code = str.__new__(cls, value)
        code._name_, code._value_, code.severity, code.meaning = value, value, WARNING, ""
        return code

    SYNTAX_ERROR = "SyntaxError", ERROR, "The file is not valid YAML or JSON, or not UTF-8 or UTF-16 text."
    LIMIT_EXCEEDED = (
        "LimitExceeded",
        ERROR,
        "A file, a manifest, a bundle or a shared cloud's template is too large, or is nested too deeply.",
    )
    FILE_EMPTY = "FileEmpty", ERROR, "A manifest file was emptied. Delete the file to delete its objects."
    FILE_REFUSED = "FileRefused", ERROR, "The path is a symbolic link or a submodule, or cannot be read."
    UNKNOWN_KIND = "UnknownKind", ERROR, "The `kind` or `apiVersion` is not one that a config repo may hold."
    FILE_IGNORED = (
        "FileIgnored",
        WARNING,
        "A file looks like part of the configuration, but is not read. The message says why.",
    )
    KUSTOMIZATION_IGNORED = (
        "KustomizationIgnored",
        WARNING,
        "kustomize is not run, so a kustomization's patches have no effect.",
    )
    NOTHING_CHECKED = (
        "NothingChecked",
        WARNING,
        "`check` found nothing to check: the folder has no manifest, or the bundle lists no file.",
    )
    LABEL_UNRESOLVED = (
        "LabelUnresolved",
        ERROR,
        "A [Jenkinsfile](jenkinsfiles.md) asks for a label that none of its tenant's agents has.",
    )
    PARENT_UNRESOLVED = (
        "ParentUnresolved",
        ERROR,
        "A Jenkinsfile's `inheritFrom` names a template that the step's cloud does not have.",
    )
    CLOUD_UNRESOLVED = (
        "CloudUnresolved",
        ERROR,
        "A Jenkinsfile's pod would go to a cloud that its tenant may not use.",
    )
    CREDENTIAL_UNRESOLVED = (
        "CredentialUnresolved",
        ERROR,
        "A Jenkinsfile uses a credential id with a character that ids may not have, such as a space.",
    )
    PIPELINE_NOT_CHECKED = (
        "PipelineNotChecked",
        WARNING,
        "Part of a Jenkinsfile cannot be checked offline. It is an error if the whole file cannot be read.",
    )
    DUPLICATE_OBJECT = "DuplicateObject", ERROR, "Two manifests have the same kind, namespace and name."
    OVERLAY_MISSING = (
        "OverlayMissing",
        ERROR,
        "The chosen overlay is not in the repo, or its Overlay is in an ignored file. Nothing is applied.",
    )
    OVERLAY_MISPLACED = (
        "OverlayMisplaced",
        ERROR,
        "An Overlay is at the top of the repo. Move it into a folder of its own.",
    )
    OVERLAY_REMOVED = (
        "OverlayRemoved",
        WARNING,
        "The change removes an overlay. A cluster that uses it will stop taking commits.",
    )
    REMOVAL_UNMATCHED = "RemovalUnmatched", ERROR, "An Overlay removes an object that the base does not have."
    TEAM_RENAMED = (
        "TeamRenamed",
        WARNING,
        "The change seems to rename a Team. That deletes it and creates another, with no build history.",
    )
    DUPLICATE_KEY = "DuplicateKey", WARNING, "A map has the same key twice. The last one wins."
    UNKNOWN_FIELD = "UnknownField", ERROR, "The kind has no such field."
    WRONG_TYPE = "WrongType", ERROR, "The value has the wrong type, such as text where a list is needed."
    FIELD_REQUIRED = "FieldRequired", ERROR, "A required field is missing or empty."
    INVALID_VALUE = (
        "InvalidValue",
        ERROR,
        "The value is out of range, is not one of the choices, or has a wrong format or character.",
    )
    TOO_MANY_ITEMS = "TooManyItems", ERROR, "The list is longer than the field allows."
    DUPLICATE_VALUE = "DuplicateValue", ERROR, "A name that must be unique in its list is repeated."
    EXACTLY_ONE_OF = (
        "ExactlyOneOf",
        ERROR,
        "Exactly one of two fields must be set, and both or neither are.",
    )
    NAME_RESERVED = (
        "NameReserved",
        ERROR,
        "The name is reserved for Kubernetes, Jenkins or varroa-gitops. Choose another.",
    )
    UNKNOWN_ROLE = "UnknownRole", ERROR, "`roleRef` is not a key of the PlatformSettings' `roles`."
    NAMESPACE_NOT_LISTED = (
        "NamespaceNotListed",
        ERROR,
        "The namespace is not in the Team's `spec.namespaces`.",
    )
    NAMESPACE_PROTECTED = (
        "NamespaceProtected",
        ERROR,
        "The namespace is reserved, as `kube-system` and those of shared cells are.",
    )
    NAMESPACE_CLAIMED = (
        "NamespaceClaimed",
        ERROR,
        "The namespace is already in use by someone else, such as another Team.",
    )
    NAMESPACE_NOT_DEPLOYABLE = (
        "NamespaceNotDeployable",
        ERROR,
        "A Cell must be in a Team's namespace, or in one of the PlatformSettings' `deployableNamespaces`.",
    )
    UNKNOWN_VARIABLE = "UnknownVariable", ERROR, "An EnvironmentTemplate uses a variable that does not exist."
    TEMPLATE_UNUSABLE = (
        "TemplateUnusable",
        ERROR,
        "The EnvironmentTemplate is missing or invalid, or this Environment may not use it.",
    )
    TOO_MANY_ENVIRONMENTS = (
        "TooManyEnvironments",
        ERROR,
        "The Team has as many Environments as `maxEnvironments` allows. Namespaces kept after a stop count too.",
    )
    TEAM_INVALID = "TeamInvalid", ERROR, "The Environment's Team is invalid, so it is not started."
    NAMESPACE_TERMINATING = (
        "NamespaceTerminating",
        ERROR,
        "The namespace is still being deleted. It is created again once it is gone.",
    )
    SECRET_MISSING = (
        "SecretMissing",
        ERROR,
        "The Secret that an EnvironmentTemplate or a NotificationRoute names does not exist.",
    )
    CLOUD_ONLINE = (
        "CloudOnline",
        ERROR,
        "The SharedCloud is online. Take it offline before you change or delete it.",
    )
    LEASES_HELD = (
        "LeasesHeld",
        ERROR,
        "The SharedCloud still has agent pods. It is deleted, or changes namespace, when they have ended.",
    )
    HOST_NOT_ALLOWED = (
        "HostNotAllowed",
        ERROR,
        "The host of a bundle's `repoURL` is not in the PlatformSettings' `allowedBundleHosts`.",
    )
    ADDRESS_REFUSED = (
        "AddressRefused",
        ERROR,
        "A NotificationRoute's address is malformed, or not allowed for a Team.",
    )
    NOTIFICATION_FAILED = (
        "NotificationFailed",
        ERROR,
        "The receiver was unreachable or refused a message. It is tried again.",
    )
    NO_NOTIFICATION_HOSTS = (
        "NoNotificationHosts",
        WARNING,
        "A Team has a NotificationRoute, but the PlatformSettings' `allowedNotificationHosts` is empty.",
    )
    SETTINGS_INVALID = (
        "SettingsInvalid",
        ERROR,
        "The PlatformSettings have an error, so changes to the Team wait until that is fixed.",
    )

    NAMESPACE_MISSING = "NamespaceMissing", WARNING, "The namespace does not exist, and nothing creates it."
    BUNDLE_MISSING = "BundleMissing", WARNING, "The ComposedBundle that the Team names does not exist."
    AWAITING_CELL = (
        "AwaitingCell",
        WARNING,
        "The tenant needs a cell that has its `profile` and room for it. Add one, or raise `maxTenants`.",
    )
    STANDBY_MISSING = (
        "StandbyMissing",
        WARNING,
        "The tenant has its active cells, but fewer standby cells than `standby` asks for.",
    )
    UNKNOWN_CALLER = ("UnknownCaller", WARNING, "The `callers` of an export name a Team that does not exist.")
    UNKNOWN_TEAM = "UnknownTeam", WARNING, "The object names a Team that does not exist."
    RETENTION_SHADOWED = (
        "RetentionShadowed",
        WARNING,
        "A retention rule never applies, because an earlier rule matches all of its jobs.",
    )
    RETENTION_CAPPED = (
        "RetentionCapped",
        WARNING,
        "The Team asks to keep builds for longer than the PlatformSettings' `retention` allows.",
    )
    LAST_SUBJECT_REMOVED = "LastSubjectRemoved", WARNING, "The change leaves the Team with nobody in it."
    MANAGED_BY_GIT = "ManagedByGit", WARNING, "The object comes from git, so the sync will undo this edit."
    CONFIG_LABEL_SHARED = (
        "ConfigLabelShared",
        WARNING,
        "Two Cells in one namespace have the same `configLabel`, so each would load the other's files.",
    )

    BUNDLE_INPUT_NOT_FOUND = (
        "BundleInputNotFound",
        ERROR,
        "A bundle names a folder, a file or a catalog item that does not exist.",
    )
    BUNDLE_INVALID = "BundleInvalid", ERROR, "A bundle file or a catalog item has the wrong shape."
    BUNDLE_NOT_CHECKED = (
        "BundleNotChecked",
        WARNING,
        "A bundle's input is in another repository, and was not read. Pass `--fetch` to check it.",
    )
    BUNDLE_KEYS_IGNORED = (
        "BundleKeysIgnored",
        WARNING,
        "`jenkins.yaml` has settings other than pod templates, which are ignored. An error if it does not parse.",
    )
    POD_TEMPLATE_SKIPPED = (
        "PodTemplateSkipped",
        WARNING,
        "A pod template was left out, by one of [seven rules](pod-templates.md#what-is-skipped). The others apply.",
    )
    POD_TEMPLATE_SUSPECT = (
        "PodTemplateSuspect",
        WARNING,
        "A pod template is used, but [its pod may not start](pod-templates.md#can-a-pod-start) or may lack a setting.",
    )
    LABEL_COLLISION = (
        "LabelCollision",
        WARNING,
        "Two tenants of a cell get the same agent label: Team `a`'s `b-c` and Team `a-b`'s `c` are both `a-b-c`.",
    )
    CREDENTIAL_SKIPPED = (
        "CredentialSkipped",
        WARNING,
        "A Secret is labelled as a [credential](teams.md#credentials), but cannot be used as one.",
    )
    JOB_SKIPPED = (
        "JobSkipped",
        ERROR,
        "An entry of `jobs.yaml` has a fault, and is left out. The other jobs apply.",
    )
    LIBRARY_SKIPPED = (
        "LibrarySkipped",
        ERROR,
        "A shared library of the bundle has a fault, and is left out. The other libraries apply.",
    )
    PIPELINE_TEMPLATE_SKIPPED = (
        "PipelineTemplateSkipped",
        WARNING,
        "A pipeline template is left out, since the tenant lacks its credential. An error if it is malformed.",
    )
    RUNNER_SKIPPED = (
        "RunnerSkipped",
        WARNING,
        "A runner is left out, because another tenant's runner has the same name in Jenkins.",
    )
    RUNNER_CANNOT_LOG_IN = (
        "RunnerCannotLogIn",
        WARNING,
        "The tenant does not have the credential that an SSH runner logs in with.",
    )
    OUTPUT_TOO_LARGE = "OutputTooLarge", ERROR, "The tenant's Jenkins file does not fit in a ConfigMap."

    SOURCE_UNAVAILABLE = "SourceUnavailable", ERROR, "A repository, its ref or its path cannot be read."
    OBJECT_NOT_OURS = (
        "ObjectNotOurs",
        ERROR,
        "varroa-gitops needs this name, but someone else's object has it. Delete or rename that object.",
    )
    APPLY_FAILED = "ApplyFailed", ERROR, "The API server refused a write. It is tried again."
    DELETION_HELD = (
        "DeletionHeld",
        ERROR,
        "A commit deletes many objects or loses many pod templates, so it waits for `varroa-gitops approve`.",
    )
    BEYOND_TEAM = (
        "BeyondTeam",
        ERROR,
        "`plan --as-team` found a change that the Team may not make by itself.",
    )
    AWAITING_CHECKS = "AwaitingChecks", ERROR, "A check in `requireChecks` has not passed on the commit yet."
    CHECKS_FAILED = "ChecksFailed", ERROR, "A check in `requireChecks` has failed on the commit."
    AWAITING_PROMOTION = (
        "AwaitingPromotion",
        ERROR,
        "The ConfigRepo's `trigger` is `manual`, and nobody has run `varroa-gitops promote` yet.",
    )
    PROGRESSING = (
        "Progressing",
        ERROR,
        "A commit's manifests are applied, and the objects that they generate are still being written.",
    )
    TOKEN_NOT_PUSHED = (
        "TokenNotPushed",
        WARNING,
        "A repository's deploy token could not be written or removed.",
    )
    CELL_UNUSABLE = (
        "CellUnusable",
        ERROR,
        "A cell that hosts the tenant has become invalid, so its files are not updated.",
    )
    OBJECT_CONTESTED = (
        "ObjectContested",
        ERROR,
        "Another controller or a person keeps changing an object that varroa-gitops writes.",
    )
    CONTENT_UNREADABLE = (
        "ContentUnreadable",
        ERROR,
        "The cluster's copy of a bundle is damaged. The cell keeps its files until the sync rewrites the copy.",
    )
    NOT_A_JENKINS = (
        "NotAJenkins",
        ERROR,
        "The source given to `import` is not the configuration of a single Jenkins.",
    )
    NOT_IMPORTED = "NotImported", WARNING, "`import` left a setting out. The hint says where to put it."
    IMPORT_MENDED = (
        "ImportMended",
        WARNING,
        "`import` changed a setting so that it works on a cell. The message says how.",
    )
    IMPORT_INCOMPLETE = (
        "ImportIncomplete",
        WARNING,
        "A setting was imported, but will not work as before until you do what the hint says.",
    )
    POLICY_VIOLATION = (
        "PolicyViolation",
        WARNING,
        "A pod template breaks a rule of a TeamPolicy. Under `enforce` it is an error, and the template is left out.",
    )
    POLICY_CONFLICT = (
        "PolicyConflict",
        ERROR,
        "Two TeamPolicies set different values for one Team, and neither value is stricter.",
    )
    POLICY_INVALID = (
        "PolicyInvalid",
        ERROR,
        "A TeamPolicy in the cluster has an error. The Teams that it may select stay as they are.",
    )
    POLICY_SUSPECT = (
        "PolicySuspect",
        WARNING,
        "A TeamPolicy's image pattern or exemption has no effect, or its quota or limits refuse the default agent.",
    )
    EXEMPTION_EXPIRING = "ExemptionExpiring", WARNING, "An exemption from a TeamPolicy ends within two weeks."
    EXEMPTION_EXPIRED = "ExemptionExpired", WARNING, "An exemption from a TeamPolicy has ended."
    POD_SECURITY_UNSET = (
        "PodSecurityUnset",
        WARNING,
        "A tenant's agent namespace has no Pod Security level, so a build can start any pod there.",
    )
    TEAM_PAUSED = (
        "TeamPaused",
        ERROR,
        "The Team is paused, so a change to it waits for `varroa-gitops resume`.",
    )


FROM_SECRETS = (Code.CREDENTIAL_SKIPPED, Code.RUNNER_CANNOT_LOG_IN, Code.TOKEN_NOT_PUSHED)
"""The warnings that no assessment finds, since only the controller sees Secrets and the forge."""

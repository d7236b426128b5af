"""What the sync has to know of the cluster to judge a commit. It is a copy, to be read off the event loop."""

from gitops.cluster.state import ClusterState
from gitops.core.live import is_online, source_of
from gitops.core.repo_facts import Present, PresentCloud, access_of
from gitops.core.tenancy import Tenancies


def present_of(state: ClusterState) -> Present:
    teams, templates = state.caches["Team"].objects, state.caches["EnvironmentTemplate"].objects
    claimed = state.claimants.values()
    clouds = {}
    for cloud, _ in state.clouds.parsed.values():
        live, offer = state.caches["SharedCloud"].objects[cloud.name], state.clouds.status(cloud.name).offer
        # One that never got as far as an offer has no lease to protect, and must stay open to mending.
        clouds[cloud.name] = PresentCloud(
            cloud, bool(offer) and is_online(live), offer.namespace if offer else None, bool(source_of(live))
        )
    return Present(
        home=state.home,
        config_host=state.config_host,
        settings=state.settings,
        holders={namespace: holder for namespace in claimed if (holder := state.holder(namespace))},
        outsiders=frozenset(name for name, team in teams.items() if not source_of(team)),
        access={team.name: access_of(team) for team, _ in state.teams.values()},
        tenancies=Tenancies(state.tenancies.by_namespace.values()),
        templates={
            template.name: (template, faults)
            for template, faults in state.environment_templates.values()
            if not source_of(templates[template.name])
        },
        clouds=clouds,
        given=frozenset(filter(state.incumbent, claimed)),
        tenants=frozenset(filter(state.is_settled_tenant, teams)),
    )

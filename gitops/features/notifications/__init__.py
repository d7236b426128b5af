"""NotificationRoutes: telling people of trouble, in Slack, Teams, mail or a webhook."""

from gitops.features import Feature

FEATURE = Feature(
    kinds={"NotificationRoute": "rules:NOTIFICATION_ROUTE"},
    reconcilers=["reconciler:RouteReconciler"],
    commands={"notify": "commands:app"},
)

apiVersion: varroa.dev/v1alpha1
kind: Team
metadata:
	name: shop
spec:
  namespaces: [team-shop]

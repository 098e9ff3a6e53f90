# The rights that the daemon needs in each namespace where its tasks run:
#
#   kubectl apply --namespace NAMESPACE -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagward
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dagward
rules:
  # `patch` removes Dagward's finalizer.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # A task's job, log and result go through `exec`. Over a WebSocket that takes `get`, and from Kubernetes 1.35 both.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Only an event tells that a pod waits for a missing Secret or volume.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dagward
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dagward
subjects:
  # For a daemon whose account lives in another namespace, add that `namespace` here.
  - kind: ServiceAccount
    name: dagward

# The canary in the namespace `botcanary`, watching two workloads in the namespace `bots`.
# Change the image, the ids and the Role's names. Then:
#   kubectl apply -f kubernetes.yaml
#   kubectl -n botcanary create secret generic botcanary --from-file=discord-token=TOKEN_FILE
# The Secret is not in this file, so that the file can go into version control.
apiVersion: v1
kind: Namespace
metadata:
  name: botcanary
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: botcanary
  namespace: botcanary
data:
  botcanary.toml: |
    probes = "."

    [discord]
    channel = 1290000000000000111
    alerts = 1290000000000000222

    [metrics]
    listen = "0.0.0.0:9464"
  ceo.toml: |
    bot = 1290000000000000333

    [restart]
    kubernetes = "bots/deployment/ceo"
  archivist.toml: |
    bot = 1290000000000000444

    [restart]
    kubernetes = "bots/statefulset/archivist"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: botcanary
  namespace: botcanary
---
# One Role and one RoleBinding for each namespace that has bots.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: botcanary
  namespace: bots
rules:
  # If you have no workload of a kind, remove its rules: an empty resourceNames means all of them.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [ceo]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [archivist]
    verbs: [get, patch]
  # Optional, for uptime, CrashLoopBackOff and the rule below. It cannot be limited by name.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # To see what an agent is doing, put botcanary in its image and add these. They open a shell in every pod.
  # - apiGroups: [""]
  #   resources: [pods]
  #   verbs: [get]
  # - apiGroups: [""]
  #   resources: [pods/exec]
  #   verbs: [get, create]
  # Only for a StatefulSet, which never replaces a pod that is not ready. Name each of its pods.
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [archivist-0]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: botcanary
  namespace: bots
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: botcanary
subjects:
  - kind: ServiceAccount
    name: botcanary
    namespace: botcanary
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: botcanary
  namespace: botcanary
spec:
  # SQLite needs a block volume or a local disk, not NFS.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: botcanary
  namespace: botcanary
spec:
  # Two canaries with one token would both probe and both restart, so the old pod stops first.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: botcanary
  template:
    metadata:
      labels:
        app.kubernetes.io/name: botcanary
    spec:
      serviceAccountName: botcanary
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start would open the store's files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: botcanary
          image: registry.example/botcanary:0.3.0
          env:
            - name: DISCORD_TOKEN
              valueFrom:
                secretKeyRef:
                  name: botcanary
                  key: discord-token
          ports:
            - name: metrics
              containerPort: 9464
          # Not /health, which also fails while Discord is down: a restart would not mend that.
          livenessProbe:
            httpGet:
              path: /live
              port: metrics
            initialDelaySeconds: 10
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            # Room for several kubectl processes, each of which is larger than the canary.
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/botcanary
              readOnly: true
            - name: state
              mountPath: /var/lib/botcanary
      volumes:
        - name: config
          configMap:
            name: botcanary
        - name: state
          persistentVolumeClaim:
            claimName: botcanary

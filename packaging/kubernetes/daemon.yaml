# The daemon in a cluster, with its tasks' pods in the same namespace. Build the image from docker/Dockerfile, push it
# to your registry, and put its name in `image` below. Then:
#
#   kubectl apply --namespace NAMESPACE -f rbac.yaml -f daemon.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: dagward-config
data:
  config.yaml: |
    dags: /etc/dagward/dags
    secrets_dir: /etc/dagward/secrets
    # For `kubectl port-forward service/dagward 8780`.
    public_url: http://127.0.0.1:8780
    allowed_hosts: [dagward]
    # With no kubeconfig, the daemon uses its pod's token and namespace.
    kubernetes: {}
---
apiVersion: v1
kind: Service
metadata:
  name: dagward
spec:
  selector:
    app.kubernetes.io/name: dagward
  # The page and the metrics matter most while the database is away, when the pod is not ready.
  publishNotReadyAddresses: true
  ports:
    - name: http
      port: 8780
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: dagward
spec:
  # One home has one daemon. A StatefulSet starts the next only once the last has gone.
  replicas: 1
  serviceName: dagward
  selector:
    matchLabels:
      app.kubernetes.io/name: dagward
  template:
    metadata:
      labels:
        app.kubernetes.io/name: dagward
    spec:
      serviceAccountName: dagward
      # The Service would otherwise add variables named DAGWARD_..., which the daemon takes for settings.
      enableServiceLinks: false
      # Tasks that are not pods end with this container, so a stop waits this long for running tasks.
      terminationGracePeriodSeconds: 3600
      securityContext:
        runAsNonRoot: true
        runAsUser: 8780
        runAsGroup: 8780
        fsGroup: 8780
        # The default would open the embedded database to its group at each start, and PostgreSQL refuses that.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: dagward
          image: dagward
          env:
            # The top of a volume belongs to root, and the home must be the daemon's own.
            - name: DAGWARD_HOME
              value: /var/lib/dagward/home
            - name: DAGWARD_CONFIG
              value: /etc/dagward/config/config.yaml
          ports:
            - name: http
              containerPort: 8780
          resources:
            requests:
              cpu: 250m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          # `ping` goes on succeeding during an outage of the database, which a restart would not mend.
          startupProbe:
            exec:
              command: [dagward, ping]
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 360
          livenessProbe:
            exec:
              command: [dagward, ping]
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          volumeMounts:
            - name: home
              mountPath: /var/lib/dagward
            - name: config
              mountPath: /etc/dagward/config
            - name: dags
              mountPath: /etc/dagward/dags
            - name: secrets
              mountPath: /etc/dagward/secrets
      volumes:
        - name: config
          configMap:
            name: dagward-config
        # kubectl create configmap dagward-dags --from-file=FOLDER
        - name: dags
          configMap:
            name: dagward-dags
            defaultMode: 0555
            optional: true
        # kubectl create secret generic dagward-secrets --from-file=FOLDER
        - name: secrets
          secret:
            secretName: dagward-secrets
            defaultMode: 0440
            optional: true
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi

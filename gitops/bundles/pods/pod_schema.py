"""The fields of a v1 Pod and their types. A test holds them against the API server's own schema."""

from functools import cache

# A field is text unless a type follows its colon. `[` is a list of, and `{` a map of.
_TYPES = """
Pod apiVersion kind metadata:ObjectMeta spec:PodSpec status:any
ObjectMeta annotations:{text creationTimestamp deletionGracePeriodSeconds:long deletionTimestamp
  finalizers:[text generateName generation:long labels:{text managedFields:[any name namespace
  ownerReferences:[OwnerReference resourceVersion selfLink uid
OwnerReference apiVersion blockOwnerDeletion:bool controller:bool kind name uid
PodSpec activeDeadlineSeconds:long affinity:Affinity automountServiceAccountToken:bool containers:[Container
  dnsConfig:PodDNSConfig dnsPolicy enableServiceLinks:bool ephemeralContainers:[Container
  evictionResponders:[EvictionResponder hostAliases:[HostAlias hostIPC:bool hostNetwork:bool hostPID:bool
  hostUsers:bool hostname hostnameOverride imagePullSecrets:[LocalObjectReference initContainers:[Container
  nodeName nodeSelector:{text os:PodOS overhead:{quantity preemptionPolicy priority:int priorityClassName
  readinessGates:[PodReadinessGate resourceClaims:[PodResourceClaim resources:ResourceRequirements
  restartPolicy runtimeClassName schedulerName schedulingGates:[PodSchedulingGate
  schedulingGroup:PodSchedulingGroup securityContext:PodSecurityContext serviceAccount serviceAccountName
  setHostnameAsFQDN:bool shareProcessNamespace:bool subdomain terminationGracePeriodSeconds:long
  tolerations:[Toleration topologySpreadConstraints:[TopologySpreadConstraint volumes:[Volume
Affinity nodeAffinity:NodeAffinity podAffinity:PodAffinity podAntiAffinity:PodAntiAffinity
NodeAffinity preferredDuringSchedulingIgnoredDuringExecution:[PreferredSchedulingTerm
  requiredDuringSchedulingIgnoredDuringExecution:NodeSelector
PreferredSchedulingTerm preference:NodeSelectorTerm weight:int
NodeSelectorTerm matchExpressions:[NodeSelectorRequirement matchFields:[NodeSelectorRequirement
NodeSelectorRequirement key operator values:[text
NodeSelector nodeSelectorTerms:[NodeSelectorTerm
PodAffinity preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodAffinityTerm
  requiredDuringSchedulingIgnoredDuringExecution:[PodAffinityTerm
WeightedPodAffinityTerm podAffinityTerm:PodAffinityTerm weight:int
PodAffinityTerm labelSelector:LabelSelector matchLabelKeys:[text mismatchLabelKeys:[text
  namespaceSelector:LabelSelector namespaces:[text topologyKey
LabelSelector matchExpressions:[LabelSelectorRequirement matchLabels:{text
LabelSelectorRequirement key operator values:[text
PodAntiAffinity preferredDuringSchedulingIgnoredDuringExecution:[WeightedPodAffinityTerm
  requiredDuringSchedulingIgnoredDuringExecution:[PodAffinityTerm
Container args:[text command:[text env:[EnvVar envFrom:[EnvFromSource image imagePullPolicy
  lifecycle:Lifecycle livenessProbe:Probe name ports:[ContainerPort readinessProbe:Probe
  resizePolicy:[ContainerResizePolicy resources:ResourceRequirements restartPolicy
  restartPolicyRules:[ContainerRestartRule securityContext:SecurityContext startupProbe:Probe stdin:bool
  stdinOnce:bool terminationMessagePath terminationMessagePolicy tty:bool volumeDevices:[VolumeDevice
  volumeMounts:[VolumeMount workingDir
EnvVar name value valueFrom:EnvVarSource
EnvVarSource configMapKeyRef:ConfigMapKeySelector fieldRef:ObjectFieldSelector fileKeyRef:FileKeySelector
  resourceFieldRef:ResourceFieldSelector secretKeyRef:SecretKeySelector
ConfigMapKeySelector key name optional:bool
ObjectFieldSelector apiVersion fieldPath
FileKeySelector key optional:bool path volumeName
ResourceFieldSelector containerName divisor:quantity resource
SecretKeySelector key name optional:bool
EnvFromSource configMapRef:ConfigMapEnvSource prefix secretRef:SecretEnvSource
ConfigMapEnvSource name optional:bool
SecretEnvSource name optional:bool
Lifecycle postStart:LifecycleHandler preStop:LifecycleHandler stopSignal
LifecycleHandler exec:ExecAction httpGet:HTTPGetAction sleep:SleepAction tcpSocket:TCPSocketAction
ExecAction command:[text
HTTPGetAction host httpHeaders:[HTTPHeader path port:port protocol scheme
HTTPHeader name value
SleepAction seconds:long
TCPSocketAction host port:port
Probe exec:ExecAction failureThreshold:int grpc:GRPCAction httpGet:HTTPGetAction initialDelaySeconds:int
  periodSeconds:int successThreshold:int tcpSocket:TCPSocketAction terminationGracePeriodSeconds:long
  timeoutSeconds:int
GRPCAction mode port:int service
ContainerPort containerPort:int hostIP hostPort:int name protocol
ContainerResizePolicy resourceName restartPolicy
ResourceRequirements claims:[ResourceClaim limits:{quantity requests:{quantity
ResourceClaim name request
ContainerRestartRule action exitCodes:ContainerRestartRuleOnExitCodes
ContainerRestartRuleOnExitCodes operator values:[int
SecurityContext allowPrivilegeEscalation:bool appArmorProfile:AppArmorProfile capabilities:Capabilities
  privileged:bool procMount readOnlyRootFilesystem:bool runAsGroup:long runAsNonRoot:bool runAsUser:long
  seLinuxOptions:SELinuxOptions seccompProfile:SeccompProfile windowsOptions:WindowsSecurityContextOptions
AppArmorProfile localhostProfile type
Capabilities add:[text drop:[text
SELinuxOptions level role type user
SeccompProfile localhostProfile type
WindowsSecurityContextOptions gmsaCredentialSpec gmsaCredentialSpecName hostProcess:bool runAsUserName
VolumeDevice devicePath name
VolumeMount bindMountOptions:[text mountPath mountPropagation name readOnly:bool recursiveReadOnly subPath
  subPathExpr
PodDNSConfig nameservers:[text options:[PodDNSConfigOption searches:[text
PodDNSConfigOption name value
EvictionResponder name priority:int
HostAlias hostnames:[text ip
LocalObjectReference name
PodOS name
PodReadinessGate conditionType
PodResourceClaim name resourceClaimName resourceClaimTemplateName
PodSchedulingGate name
PodSchedulingGroup podGroupName
PodSecurityContext appArmorProfile:AppArmorProfile fsGroup:long fsGroupChangePolicy runAsGroup:long
  runAsNonRoot:bool runAsUser:long seLinuxChangePolicy seLinuxOptions:SELinuxOptions
  seccompProfile:SeccompProfile supplementalGroups:[long supplementalGroupsPolicy sysctls:[Sysctl
  windowsOptions:WindowsSecurityContextOptions
Sysctl name value
Toleration effect key operator tolerationSeconds:long value
TopologySpreadConstraint labelSelector:LabelSelector matchLabelKeys:[text maxSkew:int minDomains:int
  nodeAffinityPolicy nodeTaintsPolicy topologyKey whenUnsatisfiable
Volume awsElasticBlockStore:AWSElasticBlockStoreVolume azureDisk:AzureDiskVolume azureFile:AzureFileVolume
  cephfs:CephFSVolume cinder:CinderVolume configMap:ConfigMapVolume csi:CSIVolume
  downwardAPI:DownwardAPIVolume emptyDir:EmptyDirVolume ephemeral:EphemeralVolume fc:FCVolume
  flexVolume:FlexVolume flocker:FlockerVolume gcePersistentDisk:GCEPersistentDiskVolume
  gitRepo:GitRepoVolume glusterfs:GlusterfsVolume hostPath:HostPathVolume image:ImageVolume
  iscsi:ISCSIVolume name nfs:NFSVolume persistentVolumeClaim:PersistentVolumeClaimVolume
  photonPersistentDisk:PhotonPersistentDiskVolume portworxVolume:PortworxVolume projected:ProjectedVolume
  quobyte:QuobyteVolume rbd:RBDVolume scaleIO:ScaleIOVolume secret:SecretVolume storageos:StorageOSVolume
  vsphereVolume:VsphereVirtualDiskVolume
AWSElasticBlockStoreVolume fsType partition:int readOnly:bool volumeID
AzureDiskVolume cachingMode diskName diskURI fsType kind readOnly:bool
AzureFileVolume readOnly:bool secretName shareName
CephFSVolume monitors:[text path readOnly:bool secretFile secretRef:LocalObjectReference user
CinderVolume fsType readOnly:bool secretRef:LocalObjectReference volumeID
ConfigMapVolume defaultMode:int defaultUser:long items:[KeyToPath name optional:bool
KeyToPath key mode:int path user:long
CSIVolume driver fsType nodePublishSecretRef:LocalObjectReference readOnly:bool volumeAttributes:{text
DownwardAPIVolume defaultMode:int defaultUser:long items:[DownwardAPIVolumeFile
DownwardAPIVolumeFile fieldRef:ObjectFieldSelector mode:int path resourceFieldRef:ResourceFieldSelector
  user:long
EmptyDirVolume medium mode:int sizeLimit:quantity
EphemeralVolume volumeClaimTemplate:PersistentVolumeClaimTemplate
PersistentVolumeClaimTemplate metadata:ObjectMeta spec:PersistentVolumeClaimSpec
PersistentVolumeClaimSpec accessModes:[text dataSource:TypedLocalObjectReference
  dataSourceRef:TypedObjectReference resources:VolumeResourceRequirements selector:LabelSelector
  storageClassName volumeAttributesClassName volumeMode volumeName
TypedLocalObjectReference apiGroup kind name
TypedObjectReference apiGroup kind name namespace
VolumeResourceRequirements limits:{quantity requests:{quantity
FCVolume fsType lun:int readOnly:bool targetWWNs:[text wwids:[text
FlexVolume driver fsType options:{text readOnly:bool secretRef:LocalObjectReference
FlockerVolume datasetName datasetUUID
GCEPersistentDiskVolume fsType partition:int pdName readOnly:bool
GitRepoVolume directory repository revision
GlusterfsVolume endpoints path readOnly:bool
HostPathVolume path type
ImageVolume pullPolicy reference
ISCSIVolume chapAuthDiscovery:bool chapAuthSession:bool fsType initiatorName iqn iscsiInterface lun:int
  portals:[text readOnly:bool secretRef:LocalObjectReference targetPortal
NFSVolume path readOnly:bool server
PersistentVolumeClaimVolume claimName readOnly:bool
PhotonPersistentDiskVolume fsType pdID
PortworxVolume fsType readOnly:bool volumeID
ProjectedVolume defaultMode:int defaultUser:long sources:[VolumeProjection
VolumeProjection clusterTrustBundle:ClusterTrustBundleProjection configMap:ConfigMapProjection
  downwardAPI:DownwardAPIProjection podCertificate:PodCertificateProjection secret:SecretProjection
  serviceAccountToken:ServiceAccountTokenProjection
ClusterTrustBundleProjection labelSelector:LabelSelector name optional:bool path signerName user:long
ConfigMapProjection items:[KeyToPath name optional:bool
DownwardAPIProjection items:[DownwardAPIVolumeFile
PodCertificateProjection certificateChainPath credentialBundlePath keyPath keyType maxExpirationSeconds:int
  signerName user:long userAnnotations:{text
SecretProjection items:[KeyToPath name optional:bool
ServiceAccountTokenProjection audience expirationSeconds:long path user:long
QuobyteVolume group readOnly:bool registry tenant user volume
RBDVolume fsType image keyring monitors:[text pool readOnly:bool secretRef:LocalObjectReference user
ScaleIOVolume fsType gateway protectionDomain readOnly:bool secretRef:LocalObjectReference sslEnabled:bool
  storageMode storagePool system volumeName
SecretVolume defaultMode:int defaultUser:long items:[KeyToPath optional:bool secretName
StorageOSVolume fsType readOnly:bool secretRef:LocalObjectReference volumeName volumeNamespace
VsphereVirtualDiskVolume fsType storagePolicyID storagePolicyName volumePath
"""


@cache
def _rows() -> dict[str, list[str]]:
    return {name: row for name, *row in map(str.split, _TYPES.replace("\n  ", " ").strip().splitlines())}


@cache
def fields_of(kind: str) -> dict[str, str]:
    return {each.partition(":")[0]: each.partition(":")[2] or "text" for each in _rows()[kind]}

# Four schemes at two loads, on 32 hosts.
scenario:
  topology: {leaf-spine: {leaves: 4, spines: 2, hosts: 8}, rate: 100Gbps, fabric-rate: 400Gbps}
  duration: 1ms
  buffer: 32MB
  telemetry: off
  traffic:
    - {workload: hadoop, load: 0.3}
cc: [hpcc, dcqcn, timely, dctcp]
load: [0.3, 0.5]
seed: [1, 2, 3]
edges: [3KB, 120KB]

# Two steps of a training job on 8 hosts, above background traffic of a lower priority.
topology: {fat-tree: 4}
duration: 2ms
cc: dcqcn-win
traffic:
  - {workload: storage, load: 0.1}
  - {all-to-all: 8, size: 250KB, priority: 3, job: experts}
  - {all-reduce: 8, size: 4MB, priority: 3, job: gradients, after: experts, delay: 100us}
series: {every: 10us, ports: [[s16, h0]], flows: [{src: h0, job: gradients}]}

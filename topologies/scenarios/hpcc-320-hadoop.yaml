# One millisecond of Hadoop traffic on the HPCC paper's 320 hosts.
topology: hpcc-320
duration: 1ms
buffer: 32MB
traffic:
  - {workload: hadoop, load: 0.5}

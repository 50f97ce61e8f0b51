# The fabric that the HPCC paper simulates (Li et al., SIGCOMM 2019): 320 hosts under 20 ToRs,
# 20 aggregation switches and 16 cores. The paper gives each switch a 32 MB buffer.
clos: {pods: 5, tors: 4, aggs: 4, cores: 16, hosts: 16}
rate: 100Gbps
fabric-rate: 400Gbps
delay: 1us

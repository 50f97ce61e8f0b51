// hopscope-rerun-tcp PARTS [TRACES]: runs recorded connections of ns-3's TCP again. It links ns-3,
// so this executable falls under GPL-2.0.
namespace hopscope::sim {
int rerun_tcp(int count, char** arguments);  // in tcp_rerun.cc
}

int main(int count, char** arguments) { return hopscope::sim::rerun_tcp(count, arguments); }

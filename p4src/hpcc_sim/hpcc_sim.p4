// The switch, with the ECMP hash of the HPCC authors' simulator. Only our simulator runs it.
#include <core.p4>
#include <v1model.p4>

#include "group_hash.p4"
#include "../v1model/switch.p4"

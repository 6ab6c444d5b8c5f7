//! Region adjacency graphs, their partitions and hierarchies.

//===- sockets.h - A communicator over Unix sockets ---------------*- C -*-===//

#ifndef SEQPAR_EXAMPLES_SERVER_SOCKETS_H
#define SEQPAR_EXAMPLES_SERVER_SOCKETS_H

#include "seqpar-runtime/Model.h"

enum { MaxRanks = 8 };

typedef struct Sockets {
  /// The socket to each other rank.
  int toRank[MaxRanks];
  /// What is left of the current round.
  SeqparMessage messages[2 * MaxRanks];
  size_t numSends;
  size_t numMessages;
} Sockets;

/// Forks into `numRanks` processes that are connected in pairs, and gives each
/// its communicator. The caller stays as rank 0. Exits if that fails.
SeqparCommunicator forkRanks(int numRanks, Sockets *sockets);

#endif // SEQPAR_EXAMPLES_SERVER_SOCKETS_H

//===- main.c - Forwards on a communicator of our own ---------------------===//
//
// The artifact is that of block-loop.mlir, compiled for as many ranks.
//
//===----------------------------------------------------------------------===//

#include "sockets.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { Heads = 6, HeadSize = 8, MaxRows = 16 };

/// Returns whether the model can go on.
static int serve(SeqparModel *model, int rank, int64_t rows) {
  float x[MaxRows * Heads * HeadSize];
  for (int i = 0; i < rows * Heads * HeadSize; ++i)
    x[i] = (float)(i % 7) / 8;
  int64_t sizes[] = {1, rows, Heads, HeadSize};
  int64_t layers = 3;
  SeqparNamedTensor arguments[] = {{"x", {x, "F32", 4, sizes, NULL}},
                                   {"layers", {&layers, "I64", 0, NULL, NULL}}};

  const SeqparNamedTensor *results = NULL;
  size_t numResults = 0;
  if (seqparModelCall(model, "forward", arguments, 2, &results, &numResults) !=
      SeqparSuccess) {
    if (rank == 0)
      printf("refused: %s\n", seqparModelGetError(model));
    return seqparModelIsReady(model);
  }
  const float *y = results[0].tensor.data;
  double sum = 0;
  for (int i = 0; i < rows * Heads * HeadSize; ++i)
    sum += y[i];
  if (rank == 0)
    printf("%d rows: %s sums to %.1f\n", (int)rows, results[0].name, sum);
  return 1;
}

int main(int argc, char **argv) {
  long numRanks = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  if (numRanks < 1 || numRanks > MaxRanks) {
    fprintf(stderr, "usage: example-server ARTIFACT RANKS (1 to %d)\n",
            MaxRanks);
    return 1;
  }
  Sockets sockets;
  SeqparCommunicator communicator = forkRanks((int)numRanks, &sockets);
  int rank = communicator.rank;

  SeqparModel *model = seqparModelCreate();
  SeqparLoadOptions options = {.size = sizeof options,
                               .communicator = &communicator};
  int isWell = seqparModelLoad(model, argv[1], &options) == SeqparSuccess;
  if (!isWell && rank == 0)
    fprintf(stderr, "error: %s\n", seqparModelGetError(model));
  // In the third request, rank 1 has a row more than the others.
  int64_t requests[] = {9, 10, rank == 1 ? 12 : 11, 11};
  for (int i = 0; i < 4 && isWell; ++i)
    isWell = serve(model, rank, requests[i]);
  seqparModelDestroy(model);

  for (int status = 0; wait(&status) > 0;)
    isWell &= status == 0;
  return isWell ? 0 : 1;
}

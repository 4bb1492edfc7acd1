//===- Model.h - Running artifacts from a program -----------------*- C -*-===//
//
// For servers and other programs that bring their own ranks. Link with
// libSeqparModel. No function throws. Only OpenMP ends the process, if it
// cannot start the threads that were asked for.
//
// A model runs on a runtime instance: one of its own, or one that it shares
// with other models. An instance runs one forward at a time. Two instances on
// one GPU must not run at once either, or NCCL can deadlock.
//
//===----------------------------------------------------------------------===//

#ifndef SEQPAR_RUNTIME_MODEL_H
#define SEQPAR_RUNTIME_MODEL_H

// NOLINTBEGIN(modernize-*): this is a C header.
#include "seqpar-runtime/ABI.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Bytes in the host's memory that go to, or come from, the rank `peer`.
typedef struct SeqparMessage {
  int32_t peer;
  void *data;
  /// May be zero.
  size_t size;
} SeqparMessage;

/// The caller's way of reaching the other ranks. Its functions are called on
/// the thread that called the model. They return null, or the reason for a
/// failure, which is copied at once.
typedef struct SeqparCommunicator {
  int32_t rank;
  int32_t numRanks;
  /// The first argument of the functions.
  void *user;
  /// Begins a round of messages, with at most one to and one from each other
  /// rank. Between two ranks, messages arrive in the order of their rounds. The
  /// arrays and the bytes stay valid until `finish` succeeds, or else until the
  /// model is destroyed. This need not do more than note them.
  const char *(*start)(void *user, const SeqparMessage *sends, size_t numSends,
                       const SeqparMessage *receives, size_t numReceives);
  /// Waits for the round, and fails after `timeout` seconds. All of its
  /// messages must move together, or two large sends wait for each other.
  const char *(*finish)(void *user, double timeout);
  /// Optional: this rank has given up. Telling the others spares them the
  /// time-out.
  void (*abort)(void *user, const char *reason);
} SeqparCommunicator;

/// The caller's memory, on the device of an instance. Its functions are called
/// on the thread that called a model. On a GPU, a block may still be in use by
/// work on the instance's stream when it is released, as in `cudaFreeAsync`.
typedef struct SeqparAllocator {
  /// The first argument of the functions.
  void *user;
  /// Returns `size` bytes that are aligned to 64, or null.
  void *(*allocate)(void *user, size_t size);
  void (*release)(void *user, void *data, size_t size);
} SeqparAllocator;

/// As in `SeqparLoadOptions`.
typedef struct SeqparInstanceOptions {
  /// `sizeof(SeqparInstanceOptions)`.
  size_t size;
  /// "cpu", which is the default, or "cuda".
  const char *device;
  const SeqparCommunicator *communicator;
  double timeout;
  int32_t threads;
  int32_t localRank;
  void *cudaStream;
  void *ncclCommunicator;
  /// It is copied, and gives the memory of forwards. All but that of the
  /// results is released at the end of each. Without one, the instance keeps a
  /// pool.
  const SeqparAllocator *allocator;
  /// The engine of attention on a GPU: "auto", which is the default, "seqpar",
  /// "cudnn" or "hopper".
  const char *attention;
} SeqparInstanceOptions;

/// A rank's device, communicators and memory, for several models.
typedef struct SeqparInstance SeqparInstance;

/// Returns null if there is no memory.
SeqparInstance *seqparInstanceCreate(void);
/// Takes null too. Its models go on working until they are destroyed.
void seqparInstanceDestroy(SeqparInstance *instance);

/// All ranks call this together, and fail together unless `options` itself is
/// invalid. It may be null. An instance gets one try.
SeqparStatus seqparInstanceOpen(SeqparInstance *instance,
                                const SeqparInstanceOptions *options);

/// Why `seqparInstanceOpen` failed, or "".
const char *seqparInstanceGetError(const SeqparInstance *instance);

/// Fails the running forward of an open instance, and all later ones, with
/// `reason`. Any thread may call this, as when another rank's `abort` arrives.
/// It does not end a call of the communicator's `finish`.
void seqparInstanceInterrupt(SeqparInstance *instance, const char *reason);

/// Zero is the default of each field but the first. Later releases only append.
typedef struct SeqparLoadOptions {
  /// `sizeof(SeqparLoadOptions)`.
  size_t size;
  /// A safetensors file, an index of shards, or a folder with one of these.
  const char *weights;
  /// It is copied. Without one, there is one rank.
  const SeqparCommunicator *communicator;
  /// The longest wait for another rank, in seconds; 600 by default.
  double timeout;
  /// Threads for an artifact for the CPU; one by default. OpenMP's threads do
  /// not survive a fork, so with more, fork before the first forward.
  int32_t threads;
  /// Whether each forward also compares the contents of replicated tensors.
  int32_t checkInputs;
  /// For an artifact for CUDA: this rank's number on its machine, which picks
  /// the GPU unless one of the next two is on one.
  int32_t localRank;
  /// A `cudaStream_t` to compute on, in place of one of the model's own. That
  /// one waits for the default stream at the start of each forward.
  void *cudaStream;
  /// An `ncclComm_t` of all ranks, which stays the caller's. Without one, the
  /// ranks set NCCL up over `communicator`.
  void *ncclCommunicator;
  /// An open instance to run on. `communicator`, `threads`, `localRank`,
  /// `cudaStream` and `ncclCommunicator` must then be zero, and the instance's
  /// time-out is the default.
  SeqparInstance *instance;
} SeqparLoadOptions;

/// An argument or a result, under its `seqpar.name`.
typedef struct SeqparNamedTensor {
  const char *name;
  SeqparTensor tensor;
} SeqparNamedTensor;

/// An artifact and its weights, on one rank. One thread at a time may use it.
/// Threads that use other models of its instance take turns with that one.
typedef struct SeqparModel SeqparModel;

/// Returns null if there is no memory.
SeqparModel *seqparModelCreate(void);
/// Takes null too.
void seqparModelDestroy(SeqparModel *model);

/// The reason why the last call on `model` failed, or "" if it did not. The
/// text lives until the next call that returns a status.
const char *seqparModelGetError(const SeqparModel *model);

/// All ranks call this together, and fail together unless `options` itself is
/// invalid. It may be null. A model gets one try. An artifact is native code,
/// so it must be trusted. Each weight is checked when a forward first reads it.
SeqparStatus seqparModelLoad(SeqparModel *model, const char *artifact,
                             const SeqparLoadOptions *options);

/// Lists the arguments of `entry`, without data or strides, and with -1 for a
/// dynamic size. They live as long as the model. A null `entry` is the only
/// one, or else "forward".
SeqparStatus seqparModelGetArguments(SeqparModel *model, const char *entry,
                                     const SeqparNamedTensor **arguments,
                                     size_t *count);

/// Runs one forward to its end. All ranks call this together.
///
/// The arguments come in any order, with exactly the entry's dtypes, and are
/// not written. They are contiguous, so their strides may be null. On a GPU,
/// the results and all arguments but scalars are in the GPU's memory.
///
/// The results are contiguous and read-only. They live until the next call, and
/// through it if it takes them as arguments. So such a call can be retried.
SeqparStatus seqparModelCall(SeqparModel *model, const char *entry,
                             const SeqparNamedTensor *arguments,
                             size_t numArguments,
                             const SeqparNamedTensor **results,
                             size_t *numResults);

/// As `seqparModelCall`, with `weights` in place of those that were loaded.
/// They are contiguous, on the model's device, and bound for this call alone.
SeqparStatus seqparModelCallWithWeights(
    SeqparModel *model, const char *entry, const SeqparNamedTensor *arguments,
    size_t numArguments, const SeqparNamedTensor *weights, size_t numWeights,
    const SeqparNamedTensor **results, size_t *numResults);

/// Whether forwards can run. That stays so after the verdict of a first plan,
/// but not after a failure within a forward, such as an index out of range.
/// That ends all models of the instance.
int32_t seqparModelIsReady(const SeqparModel *model);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif // SEQPAR_RUNTIME_MODEL_H

//===- RunArtifact.cpp - Forwards of an artifact, without MPI -------------===//

#include "Ranks.h"
#include "replay/Arguments.h"
#include "replay/Compare.h"

#include <iostream>

using namespace seqpar::runtime;

static Status runForward(Context &context, Parameters &parameters,
                         Device &device, const std::string &stem) {
  const EntryInfo &entry = context.getManifest().entries.front();
  SEQPAR_LET(file, SafetensorsFile::open(stem + ".in.safetensors"));
  SEQPAR_LET(arguments, loadArguments(device, entry, file));
  SEQPAR_LET(results, context.call(0, arguments.tensors, parameters));
  if (int64_t plans = context.getTraffic().lengths; plans != 1)
    return failure("the forward made ", plans, " length collectives");
  SEQPAR_LET(onHost, downloadAll(device, results.tensors));
  std::vector<NamedTensor> named;
  named.reserve(results.tensors.size());
  for (const Port &port : entry.results)
    named.push_back({port.name, onHost.tensors[named.size()]});
  return compareWithFile(named, stem + ".out.safetensors", 2e-5);
}

int main(int argc, char **argv) {
  if (argc < 4) {
    std::cerr << "usage: run-artifact ARTIFACT WEIGHTS STEM...\n"
                 "Compares the results for each STEM.in.safetensors with "
                 "STEM.out.safetensors.\n";
    return 1;
  }
  return runOnGpus([&] {
    std::shared_ptr<cuda::Backend> backend = openGpu();
    Device &device = backend->getDevice();
    device.poisonMemory();
    auto ranks = orExit(backend->connect(meet(*backend)));
    Instance instance(*ranks, device);
    auto context =
        orExit(Context::create(instance, loadArtifact(argv[1]), {Seconds(60)}));
    Parameters parameters(orExit(Checkpoint::open(argv[2])));
    for (int i = 3; i < argc; ++i)
      exitIfFailed(runForward(*context, parameters, device, argv[i]));
    exitIfFailed(instance.close(Seconds(60)));
    return 0;
  });
}

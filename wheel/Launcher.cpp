//===- Launcher.cpp - A tool whose code is in libSeqparTools --------------===//

int SEQPAR_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return SEQPAR_MAIN(argc, argv); }

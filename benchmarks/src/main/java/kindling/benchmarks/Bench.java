package kindling.benchmarks;

import kindling.KindlingException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code bin/kindling bench}. A workload is a subcommand. */
@Command(
    name = "kindling bench",
    description = "Runs a workload, and prints a line of JSON for each result.",
    synopsisSubcommandLabel = "WORKLOAD",
    commandListHeading = "Workloads:%n",
    subcommands = {
      GemmBenchmark.class,
      KernelsBenchmark.class,
      Mlp.class,
      Cnn.class,
      Transformer.class,
      LargeModel.ResNet18.class,
      LargeModel.BertBase.class
    })
public final class Bench {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Bench() {}

  public static void main(String[] args) {
    CommandLine command = new CommandLine(new Bench());
    // The GPU bundle has no Spark, without which these cannot even be described.
    if (Bench.class.getResource("/org/apache/spark/sql/SparkSession.class") != null) {
      command.addSubcommand(new Matmul()).addSubcommand(new Gram()).addSubcommand(new Streaming());
      command.addSubcommand(new Aggregation()).addSubcommand(new ScoringBenchmark());
      command.addSubcommand(new Links()).addSubcommand(new Factorization());
    }
    System.exit(command.setExecutionExceptionHandler(Bench::failed).execute(args));
  }

  private static int failed(Exception failure, CommandLine command, ParseResult parsed)
      throws Exception {
    if (failure instanceof KindlingException) {
      command.getErr().println("kindling: " + failure.getMessage());
      return ExitCode.USAGE;
    }
    throw failure;
  }
}

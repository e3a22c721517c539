package kindling.spark.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import kindling.nn.internal.CellText;
import kindling.nn.internal.ColumnNames;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.RawTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ReadingTest extends TableReading {
  private static final String HEADER = "unit price,town,label\n";
  private static final String ROWS = "12.5,Oslo,yes\n-3,Köln,no\n1234.25,,label\n";
  private static final String CLEAN = HEADER + ROWS;
  private static final List<String> CLEAN_ROWS =
      List.of("12.5|Oslo|yes", "-3|Köln|no", "1234.25||label");

  @Test
  void noPathGivesTheDigits() {
    RawTable digits = open(null);
    assertEquals(65, digits.columns().size());
    assertEquals(1797, digits.rows().count());
  }

  static Stream<String> savedFiles() {
    String semicolons = CLEAN.replace(',', ';').replace('.', ',');
    return Stream.of(
        CLEAN.strip(),
        "\uFEFF" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(',', '\t'),
        semicolons,
        semicolons.replace("1234", "1.234"),
        semicolons.replace("1234", "1\u00a0234").replace('-', '−'),
        "sep=;\n" + semicolons,
        CLEAN.replace("1234.25", "\"1,234.25\""),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replaceAll("(?m)^", ","),
        CLEAN.replaceAll("[^,\n]+", "\"$0\"").replace('.', ','),
        "\n" + CLEAN.replace("\n", "\n  \n,,\n"),
        "Measured in May, by label\nColumn:,label\n\n" + CLEAN,
        "\"Sales\" by town;;\n" + semicolons,
        CLEAN.replace("-3", HEADER + "-3"),
        "Unit.Price,TOWN, Label \n" + ROWS);
  }

  @ParameterizedTest
  @MethodSource("savedFiles")
  void fileAsUsersSaveItGivesTheCleanRows(String text) throws IOException {
    RawTable table = open(csv(text));
    assertEquals(
        List.of("unitprice", "town", "label"),
        table.columns().stream().map(ColumnNames::loose).toList());
    assertEquals(CLEAN_ROWS, cells(table));
  }

  @Test
  void whatIsSkippedOrNamedIsNoted() throws IOException {
    RawTable table = open(csv("Sales\n\n,x,label\n0,5,a\n,,\n,x,label\nTotal,5,\n"));
    assertEquals(List.of("column1", "x", "label"), table.columns());
    assertEquals(
        List.of(
            "skipped 2 lines above the header",
            "skipped 1 row with every value empty",
            "skipped 1 repeat of the header",
            "left out "
                + folder
                + "/my [1], data.csv, line 7 as a total; --keep-total reads it as a row",
            "a column with no name is called \"column1\""),
        notes);
  }

  @Test
  void quotedValuesSpanLinesAndRowsKeepTheirLineNumbers() throws IOException {
    String rows = "\"a,\r\n\r\n\"\"b\"\"\",1\n5\" nail,2\n\"say \\\"hi\\\"\",3\n\"C:\\\",4\n";
    RawTable table = open(file("a.csv", "text,label\n" + rows));
    assertEquals(List.of("a,\n\n\"b\"|1", "5\" nail|2", "say \"hi\"|3", "C:\\|4"), cells(table));
    assertEquals(
        List.of("a.csv, line 2", "a.csv, line 5", "a.csv, line 6", "a.csv, line 7"), places(table));
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        arguments("csv", "", "is empty"),
        arguments("csv", "\n \n", "is empty"),
        arguments("csv", "1,2\n3,4\n", "has no header"),
        arguments("csv", "a:b:label\n1:2:0\n", "give --separator"),
        arguments("csv", "a,a,label\n" + ROWS, "two columns are called \"a\""),
        arguments("csv", "1,Rome,no\n" + CLEAN, "line 1: a row with numbers stands above"),
        arguments("csv", CLEAN + "1,no\n", "line 5: the row has 2 values and the header 3"),
        arguments("csv", CLEAN + "1,5,Rome,no\n", "line 5: the row has 4 values"),
        arguments("csv", CLEAN + "1,\"Rome,no\n2,Bern,no\n", "line 5: a quote opens a value"),
        arguments("csv", CLEAN + "1,\"Rome,no\n2,\"Bern\",no\n", "line 5: text follows"),
        arguments("csv", "a;label\n1.234;x\n", "\"1.234\", which may be a fraction"),
        arguments("csv", "a,label\n\"1,234\",x\n", "give --decimal point or --decimal comma"),
        arguments("csv", "a;b;label\n0,5;1.5;x\n", "write all numbers with one decimal mark"),
        arguments("csv", "a,".repeat(20_000) + "label\n", "more than 20,000 columns"),
        arguments("csv", "\"a\"x,b,label\n1,u,v\n", "line 1: text follows"),
        arguments("xlsx", "PK\3\4", "save the sheet as CSV"),
        arguments(
            "csv", "1.5,no\n2,yes\n3,no\n", "line 1: the file has no header; give --no-header"),
        arguments("csv", "k1,label\nk2,b\nk3,label\nk4,label\n", "the file has no header"),
        arguments("csv", "price,label\n12,5,a\n13,5,b\n", "line 2: the row has 3 values"),
        arguments(
            "csv",
            HEADER + "1,\"a,no\n" + "2,b,no\n".repeat(3) + "3,c\",no\n",
            "line 2: quotes join the lines up to 6"),
        arguments("parquet", CLEAN, "is not Parquet"),
        arguments("json", "[{\"a\":1},[2]]", "row 2: \"[\" is not an object"),
        arguments("json", "\n[\n{\"a\":1},\n{\"a\"", "line 4: this is not valid JSON"),
        arguments("json", "[{\"a\":1}]\n[{\"a\":2}]", "line 2: text follows the array"),
        arguments("jsonl", "{\"a\":1}\n\n{\"a\":", "line 3: this is not valid JSON"),
        arguments("jsonl", "{\"a\":1}{\"a\":2}", "line 1: this is not valid JSON"),
        arguments("jsonl", "{\"a\":1,\"a\":2}", "Duplicate"),
        arguments("jsonl", "{\"a\":".repeat(51) + "1" + "}".repeat(51), "nesting depth"),
        arguments("jsonl", "{\"a.b\":1,\"a\":{\"b\":2}}", "two columns are called \"a.b\""),
        arguments("jsonl", "{\"a\":[" + "0,".repeat(20_000) + "0]}", "more than 20,000"),
        arguments("libsvm", "1 1:2\n0 1:2,5\n", "line 2: \"1:2,5\" is not a pair"),
        arguments("libsvm", "1 1:2 1:3\n", "the index 1 is there twice"),
        arguments("libsvm", "1,2,3\n", "holds no index:value pair"));
  }

  @ParameterizedTest(name = "{0}: {2}")
  @MethodSource("mistakes")
  void mistakeIsNamed(String ending, String text, String message) throws IOException {
    assertRefused(message, file("data." + ending, text));
  }

  @Test
  void missingFileAndUselessOptionAreNamed() throws IOException {
    assertRefused("data.csv: no such file", folder.resolve("data.csv"));
    assertRefused("--separator does not apply", file("a.jsonl", "{}"), "--separator", ";");
  }

  @Test
  void otherEncodingIsRefusedUntilItIsGiven() throws IOException {
    for (var encoding : List.of(ISO_8859_1, UTF_16)) {
      Path path = Files.writeString(folder.resolve("data.csv"), CLEAN, encoding);
      assertRefused("is not UTF-8 text; give its --encoding", path);
      assertEquals(CLEAN_ROWS, cells(open(path, "--encoding", encoding.name())));
    }
  }

  @Test
  void optionsSettleWhatTheFileLeavesOpen() throws IOException {
    Path path = file("data", "1 0\nwidth label\n1,234 0\n");
    String[] options = {"--format=csv", "--separator= ", "--decimal=comma", "--skip-lines=1"};
    assertEquals(List.of("1.234|0"), cells(open(path, options)));
  }

  @Test
  void headerIsFoundWithoutTheExpectedNameSoThatItsColumnsCanBeListed() throws IOException {
    assertEquals(List.of("a", "b", "c"), open(csv("Title\na;b;c\n1,5;2,5;0\n")).columns());
  }

  @Test
  void valueThatSpellsTheExpectedNameDoesNotMakeItsRowTheHeader() throws IOException {
    assertEquals(List.of("a", "b"), open(csv("a,b\n1,label\n2,other\n")).columns());
  }

  @Test
  void columnOfWordsHasNoSayInTheDecimalMark() throws IOException {
    assertEquals(DecimalMark.COMMA, open(csv("a;label\n0,5;1.5\n1;beta\n2;final\n")).decimalMark());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          COMMA | 12,5     | 12.5
          COMMA | -1,5E-2  | -0.015
          COMMA | 1.234    | 1234
          COMMA | 12.5     | NaN
          COMMA | 0.123    | NaN
          COMMA | 1.2.2024 | NaN
          POINT | 1,234.5  | 1234.5
          POINT | 12,5     | NaN
          NONE  | 1,234    | NaN
          """)
  void markReadsOnlyItsOwnNumbers(DecimalMark mark, String cell, double value) {
    assertEquals(value, CellText.number(mark.normalized(cell)));
  }

  @Test
  void folderIsReadInTheOrderOfNamesWhateverTheSizes() throws IOException {
    file("a.csv", HEADER + "0,Rome,no\n");
    file("b.csv", HEADER);
    try (OutputStream out =
        new GZIPOutputStream(Files.newOutputStream(folder.resolve("c.csv.gz")))) {
      out.write(CLEAN.getBytes(UTF_8));
    }
    file("_SUCCESS", "{}");
    assertEquals(
        List.of("a.csv, line 2", "c.csv.gz, line 2", "c.csv.gz, line 3", "c.csv.gz, line 4"),
        places(open(folder)));

    file("d.csv", "town,unit price,label\n" + ROWS);
    assertRefused("d.csv, line 1: every file needs the first file's header", folder);
    file("e.jsonl", "{}");
    assertRefused("holds both csv and jsonl", folder);
  }

  @Test
  void jsonLinesKeepMissingKeysAndMixedTypes() throws IOException {
    String lines =
        """
        {"x":[1,2.5],"a":{"b":"u"},"id":12345678901234567890,"label":true}

        {"label":"no","x":null,"a":{"c":[[1],{}]},"id":NaN}
        {"x":{"type":0,"size":2,"indices":[1],"values":[7.0]},"label":3}
        """;
    RawTable table = open(file("a.jsonl", lines));
    assertEquals(List.of("x[0]", "x[1]", "a.b", "a.c", "id", "label"), table.columns());
    assertEquals(
        List.of("1|2.5|u||12345678901234567890|true", "|||[[1],{}]||no", "0|7||||3"), cells(table));
    assertEquals(List.of("a.jsonl, line 1", "a.jsonl, line 3", "a.jsonl, line 4"), places(table));
  }

  @Test
  void libsvmIsAsWideAsItsIndexesOrTheModel() throws IOException {
    Path path = file("a.libsvm", "# made today\n+1 1:0.5 3:2 # first\n-1\n2:1e2\n");
    assertEquals(List.of("label", "1", "2", "3"), open(path).columns());
    expected = List.of("0", "1", "2", "3", "4");
    assertEquals(List.of("+1|0|0.5|0|2|0", "-1|0|0|0|0|0", "|0|0|100|0|0"), cells(open(path)));
  }
}

package kindling.spark.cli;

import java.util.Locale;
import kindling.DType;
import kindling.spark.internal.MessageText;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads {@code f32} or {@code bf16}, in any letter case. */
final class PrecisionConverter implements ITypeConverter<DType> {
  @Override
  public DType convert(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "f32" -> DType.F32;
      case "bf16" -> DType.BF16;
      default ->
          throw new TypeConversionException(MessageText.quoted(text) + " is not f32 or bf16");
    };
  }
}

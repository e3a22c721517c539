package kindling.spark.cli;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.Device;
import kindling.spark.internal.MessageText;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads {@code cpu}, {@code cuda} or {@code cuda:N}, in any letter case. */
final class DeviceConverter implements ITypeConverter<Device> {
  private static final Pattern CUDA =
      Pattern.compile("cuda(?::(\\d{1,9}))?", Pattern.CASE_INSENSITIVE);

  @Override
  public Device convert(String text) {
    if (text.equalsIgnoreCase("cpu")) {
      return Device.CPU;
    }
    Matcher cuda = CUDA.matcher(text);
    if (!cuda.matches()) {
      throw new TypeConversionException(MessageText.quoted(text) + " is not cpu, cuda or cuda:N");
    }
    return Device.cuda(cuda.group(1) == null ? 0 : Integer.parseInt(cuda.group(1)));
  }
}

package kindling.backend;

/** The kernels over sliding windows. */
public interface Windows {}

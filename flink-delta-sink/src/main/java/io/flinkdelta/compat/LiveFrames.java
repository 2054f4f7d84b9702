package io.flinkdelta.compat;

import java.lang.StackWalker.StackFrame;
import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;

/** Reads the local variables of the methods on this thread's stack, through an internal interface of the JDK. */
@Internal
public final class LiveFrames {
    private LiveFrames() {}

    /**
     * Returns the variables of each call of a method, innermost first. The JVM keeps only those that the method still
     * needs, and the first is {@code this}.
     *
     * @throws ReflectiveOperationException if the JVM has not opened {@code java.lang} to the connector
     */
    public static List<Object[]> locals(String type, String method) throws ReflectiveOperationException {
        Class<?> liveFrame = Class.forName("java.lang.LiveStackFrame");
        Method getWalker = liveFrame.getMethod("getStackWalker");
        Method getLocals = liveFrame.getMethod("getLocals");
        try {
            getWalker.setAccessible(true);
            getLocals.setAccessible(true);
        } catch (InaccessibleObjectException e) {
            throw new ReflectiveOperationException(e);
        }
        Predicate<StackFrame> isCall = frame ->
                frame.getClassName().equals(type) && frame.getMethodName().equals(method);
        // A walk with the variables costs milliseconds, so it goes only as far as a plain one finds calls.
        long calls =
                StackWalker.getInstance().walk(frames -> frames.filter(isCall).count());
        List<Object[]> locals = new ArrayList<>();
        StackWalker walker = (StackWalker) getWalker.invoke(null);
        for (StackFrame frame :
                walker.walk(frames -> frames.filter(isCall).limit(calls).toList())) {
            locals.add((Object[]) getLocals.invoke(frame));
        }
        return locals;
    }
}

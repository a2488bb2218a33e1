package org.apache.beam.sdk.fn.server;

import java.lang.reflect.Field;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.runners.fnexecution.state.GrpcStateService;
import org.apache.beam.runners.fnexecution.state.StateRequestHandler;
import org.apache.flink.util.ResourceGuard;

/**
 * The handlers of a worker's requests for state, each of which holds RocksDB open while it answers.
 *
 * <p>A cancelled task closes its RocksDB while the worker may still be asking, and that would crash the JVM.
 */
public class GuardedHandlers extends ConcurrentHashMap {
    private static final String[] WAY_TO_GUARD = {"keyedStateStore", "keyedStateBackend", "rocksDBResourceGuard"};

    static void putInto(GrpcStateService service) {
        try {
            field(service, "requestHandlers").set(service, new GuardedHandlers());
        } catch (ReflectiveOperationException otherVersion) {
            throw new IllegalStateException(otherVersion);
        }
    }

    public Object putIfAbsent(Object bundle, Object handler) {
        Object found = handler;
        try {
            for (String name : WAY_TO_GUARD) {
                found = field(found, name).get(found);
            }
        } catch (ReflectiveOperationException noRocksDb) {
            return super.putIfAbsent(bundle, handler);
        }
        return super.putIfAbsent(bundle, new Guarded((StateRequestHandler) handler, (ResourceGuard) found));
    }

    static Field field(Object owner, String name) throws NoSuchFieldException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    static class Guarded implements StateRequestHandler {
        private final StateRequestHandler handler;
        private final ResourceGuard guard;

        Guarded(StateRequestHandler handler, ResourceGuard guard) {
            this.handler = handler;
            this.guard = guard;
        }

        public CompletionStage handle(BeamFnApi.StateRequest request) throws Exception {
            ResourceGuard.Lease lease = guard.acquireResource();
            try {
                return handler.handle(request);
            } finally {
                lease.close();
            }
        }
    }
}

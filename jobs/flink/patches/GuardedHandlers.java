package org.apache.beam.sdk.fn.server;

import java.lang.reflect.Field;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.beam.model.fnexecution.v1.BeamFnApi;
import org.apache.beam.runners.fnexecution.state.GrpcStateService;
import org.apache.beam.runners.fnexecution.state.StateRequestHandler;
import org.apache.flink.state.rocksdb.RocksDBKeyedStateBackend;
import org.apache.flink.streaming.api.runners.python.beam.state.BeamKeyedStateStore;
import org.apache.flink.streaming.api.runners.python.beam.state.BeamStateRequestHandler;
import org.apache.flink.util.ResourceGuard;
import org.slf4j.LoggerFactory;

/**
 * The handlers of a worker's requests for state, each of which holds RocksDB open while it answers.
 *
 * <p>A cancelled task closes its RocksDB while the worker may still be asking, and that would crash the JVM.
 */
public class GuardedHandlers extends ConcurrentHashMap {
    // Looked up at once, so that a job fails as it starts on a Flink that has renamed one of them.
    private static final Field HANDLERS = field(GrpcStateService.class, "requestHandlers");
    private static final Field STORE = field(BeamStateRequestHandler.class, "keyedStateStore");
    private static final Field BACKEND = field(BeamKeyedStateStore.class, "keyedStateBackend");
    private static final Field GUARD = field(RocksDBKeyedStateBackend.class, "rocksDBResourceGuard");

    private volatile boolean isAnnounced;

    static void putInto(GrpcStateService service) {
        try {
            HANDLERS.set(service, new GuardedHandlers());
        } catch (IllegalAccessException refused) {
            throw new IllegalStateException(refused);
        }
    }

    public Object putIfAbsent(Object bundle, Object handler) {
        Object guard = read(GUARD, read(BACKEND, read(STORE, handler)));
        if (guard == null) { // an operator with no keyed state, or a backfill's, which is not in RocksDB
            return super.putIfAbsent(bundle, handler);
        }
        if (!isAnnounced) {
            isAnnounced = true;
            LoggerFactory.getLogger(GuardedHandlers.class).info("A worker's requests for state hold RocksDB open.");
        }
        return super.putIfAbsent(bundle, new Guarded((StateRequestHandler) handler, (ResourceGuard) guard));
    }

    /** Null if the owner is not of the field's class. */
    private static Object read(Field field, Object owner) {
        try {
            return field.getDeclaringClass().isInstance(owner) ? field.get(owner) : null;
        } catch (IllegalAccessException refused) {
            throw new IllegalStateException(refused);
        }
    }

    private static Field field(Class owner, String name) {
        try {
            Field field = owner.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException renamed) {
            throw new IllegalStateException(
                    "Wakeline does not fit this version of Flink: " + owner.getName() + " has no field " + name);
        }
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

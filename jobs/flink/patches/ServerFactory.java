package org.apache.beam.sdk.fn.server;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.beam.model.pipeline.v1.Endpoints;
import org.apache.beam.runners.fnexecution.control.FnApiControlClientPoolService;
import org.apache.beam.runners.fnexecution.data.GrpcDataService;
import org.apache.beam.runners.fnexecution.state.GrpcStateService;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.BindableService;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.Context;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.Metadata;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.Server;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.ServerCall;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.ServerCallHandler;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.ServerInterceptor;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.ServerInterceptors;
import org.apache.beam.vendor.grpc.v1p60p1.io.grpc.netty.NettyServerBuilder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens the channels between a JVM and one Python worker, in place of the class of this name in PyFlink.
 *
 * <p>That one listens on every interface, with no login. And after it, a task can wait for ever for the data of a
 * worker that has died.
 */
public class ServerFactory {
    private static final Logger LOG = LoggerFactory.getLogger(ServerFactory.class);
    // Mostly Flink notices by itself in this time, and then it may know more of the cause.
    private static final long PATIENCE_MS = 3000;
    // A worker pings every 20 s.
    private static final long SHORTEST_PING_S = 19;

    private final Thread task = Thread.currentThread();
    private volatile GrpcDataService data;
    private volatile Server control;

    public static ServerFactory createDefault() {
        return new ServerFactory();
    }

    public Server allocateAddressAndCreate(List services, Endpoints.ApiServiceDescriptor.Builder address)
            throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        NettyServerBuilder builder = NettyServerBuilder.forAddress(new InetSocketAddress(loopback, 0));
        builder.maxInboundMessageSize(Integer.MAX_VALUE);
        builder.permitKeepAliveTime(SHORTEST_PING_S, TimeUnit.SECONDS);
        boolean isControl = false;
        for (Object service : services) {
            ServerInterceptor[] headers = {GrpcContextHeaderAccessorProvider.interceptor()};
            builder.addService(ServerInterceptors.intercept((BindableService) service, headers));
            isControl |= service instanceof FnApiControlClientPoolService;
            if (service instanceof GrpcDataService) {
                data = (GrpcDataService) service;
            }
            if (service instanceof GrpcStateService) {
                GuardedHandlers.putInto((GrpcStateService) service);
            }
        }
        if (isControl) {
            builder.intercept(new HangUp());
        }
        Server server = builder.build().start();
        if (isControl) {
            control = server;
        }
        address.setUrl(loopback.getHostName() + ":" + server.getPort());
        return server;
    }

    /** A worker keeps its one streaming call to the control channel for life. */
    class HangUp implements ServerInterceptor, Executor, Context.CancellationListener {
        public ServerCall.Listener interceptCall(ServerCall call, Metadata headers, ServerCallHandler next) {
            if (!call.getMethodDescriptor().getType().clientSendsOneMessage()) {
                Context.current().addListener(this, this);
            }
            return next.startCall(call, headers);
        }

        public void execute(Runnable listener) {
            if (!control.isShutdown()) {
                Thread watch = new Thread(listener, "lost Python worker");
                watch.setDaemon(true);
                watch.start();
            }
        }

        public void cancelled(Context call) {
            if (isStillUnnoticed()) {
                LOG.warn("A Python worker has died. Failing the tasks that use it.");
                try {
                    data.close(); // fails every task that waits for its data
                } catch (Exception closedAlready) {
                    LOG.debug("Its data channel was closed already.", closedAlready);
                }
                if (isStillUnnoticed()) {
                    task.interrupt(); // with no input, none waits
                }
            }
        }

        boolean isStillUnnoticed() {
            try {
                Thread.sleep(PATIENCE_MS);
            } catch (InterruptedException stopping) {
                return false;
            }
            return !control.isShutdown();
        }
    }
}

#!/usr/bin/env bash
# What check-spark and check-hadoop share: a Spark distribution made of Maven's jars, and the
# processes that run on it. They set "root" before they source this, and "jar" before they compile.

# shellcheck disable=SC2034 # The scripts that source this use it.
sources=${root:?}/spark-connector/src/test/java/kindling/spark/deploy
tools=${JAVA_HOME:+$JAVA_HOME/bin/}
daemons=()

fail() {
  echo "${0##*/}: $1" >&2
  exit "${2:-1}"
}

# give_up MESSAGE LOG...
give_up() {
  tail -n 40 "${@:2}" >&2 || true
  fail "$1; the logs are in $SPARK_HOME"
}

# resolve FOLDER VERSION GROUP:ARTIFACT:VERSION...: links these artifacts and what they need into
# FOLDER, in the versions that this VERSION of Spark ships.
resolve() {
  local jars coordinates group artifact release dependencies=''
  for coordinates in "${@:3}"; do
    IFS=: read -r group artifact release <<<"$coordinates"
    dependencies+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
    dependencies+="<version>$release</version></dependency>"
  done
  cat >"$SPARK_HOME/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.kindling</groupId><artifactId>spark-home</artifactId><version>0</version>
  <dependencyManagement><dependencies><dependency>
    <groupId>org.apache.spark</groupId><artifactId>spark-parent_2.13</artifactId><version>$2</version>
    <type>pom</type><scope>import</scope>
  </dependency></dependencies></dependencyManagement>
  <dependencies>$dependencies</dependencies>
</project>
POM
  timeout 900 mvn -B -q -f "$SPARK_HOME/pom.xml" -Dmdep.outputFile=classpath \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath >"$SPARK_HOME/maven.log" 2>&1 ||
    give_up "Maven did not resolve ${*:3}" "$SPARK_HOME/maven.log"
  IFS=: read -ra jars <<<"$(<"$SPARK_HOME/classpath")"
  mkdir -p "$1"
  ln -s "${jars[@]}" "$1"
}

# lay_out NAME VERSION [GROUP:ARTIFACT:VERSION...]: makes a new SPARK_HOME that looks like that
# Spark's distribution, with these artifacts added.
lay_out() {
  export SPARK_HOME=$root/spark-connector/target/${0##*/}/$1
  export SPARK_CONF_DIR=$SPARK_HOME/conf SPARK_LOCAL_DIRS=$SPARK_HOME/tmp
  export SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13
  rm -rf "$SPARK_HOME"
  mkdir -p "$SPARK_HOME"/{conf,shared,tmp}
  touch "$SPARK_HOME/RELEASE"
  # These JVMs live for seconds, in which the optimizing compiler costs more than it gains.
  export JDK_JAVA_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
  resolve "$SPARK_HOME/jars" "$2" "org.apache.spark:spark-mllib_2.13:$2" "${@:3}"
  cat >"$SPARK_CONF_DIR/spark-defaults.conf" <<'CONF'
spark.master.rest.enabled false
spark.standalone.submit.waitAppCompletion true
spark.ui.enabled false
spark.executor.cores 1
spark.sql.shuffle.partitions 2
CONF
}

# compile JAR SOURCE...: against Kindling and this Spark.
compile() {
  "${tools}javac" -proc:none -nowarn -cp "${jar:?}:$SPARK_HOME/jars/*" -d "$SPARK_HOME/classes" \
    "${@:2}" >"$SPARK_HOME/javac.log" 2>&1 ||
    give_up "the check does not compile against this Spark" "$SPARK_HOME/javac.log"
  "${tools}jar" cf "$1" -C "$SPARK_HOME/classes" .
}

# As in Spark's distribution, its launcher writes the command, and so chooses the JVM's options.
# spark_class SECONDS CLASS ARGUMENT...: replaces the calling shell.
spark_class() {
  local command
  mapfile -d '' command < <("${tools}java" -cp "$SPARK_HOME/jars/*" org.apache.spark.launcher.Main "${@:2}" | tail -n +2)
  exec timeout -k 20 "$1" "${command[@]}"
}

# background COMMAND...: runs it until "stop", or until the script ends.
background() {
  "$@" &
  daemons=($! "${daemons[@]}")
}

# await NAME TEST...: waits until the last daemon, which writes NAME.log, passes the test.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}"; do
    if ((SECONDS > deadline)) || ! kill -0 "${daemons[0]}" 2>/dev/null; then
      give_up "the $1 did not start" "$SPARK_HOME/$1.log"
    fi
    sleep 0.2
  done
}

# spark_submit NAME ARGUMENT...: writes NAME.out and NAME.log, and returns spark-submit's status.
spark_submit() {
  local status=0
  # In the background, so that an interrupt reaches the trap at once.
  background spark_class 600 org.apache.spark.deploy.SparkSubmit "${@:2}" >"$SPARK_HOME/$1.out" 2>"$SPARK_HOME/$1.log"
  wait $! || status=$?
  daemons=("${daemons[@]:1}")
  return "$status"
}

# A worker or a node manager that is stopped ends its drivers and executors.
stop() {
  if ((${#daemons[@]} > 0)); then
    kill "${daemons[@]}" 2>/dev/null || true
    wait "${daemons[@]}" || true
  fi
  daemons=()
}
trap stop EXIT
